package actors

import (
	"fmt"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/reins-dev/reins/contracts/reinsv1"
)

// restartDelay keeps a task that fails every time from spinning.
const restartDelay = time.Second

// router starts task actors on demand, supervises them, and stops them when they are idle. It does no I/O.
type router struct {
	leader *Leader
	tasks  map[string]*route
}

type route struct {
	pid *actor.PID
	// serial is that of the last letter sent.
	serial uint64
}

// letter carries a message to a task. Its serial lets the router stop an idle actor without dropping a letter
// that is still on its way.
type letter struct {
	taskID  string
	serial  uint64
	message any
}

// idle says that a task's actor has handled the letters up to serial, and has nothing in hand.
type idle struct {
	taskID string
	pid    *actor.PID
	serial uint64
}

// strayRun is a run that a node's executor holds, with its result if that was asked for.
type strayRun struct {
	runID, node string
	result      *reinsv1.Result
}

func (r *router) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case *letter:
		r.forward(ctx, message)
	case *reinsv1.RunFound:
		r.forwardStray(ctx, message.RunId, nil)
	case *reinsv1.RunEnded:
		r.forwardStray(ctx, message.Result.GetRunId(), message.Result)
	case *idle:
		if to := r.tasks[message.taskID]; to != nil && to.pid.Equal(message.pid) && to.serial == message.serial {
			delete(r.tasks, message.taskID)
			ctx.Stop(to.pid)
		}
	}
}

func (r *router) forwardStray(ctx actor.Context, runID string, result *reinsv1.Result) {
	if taskID := reinsv1.TaskID(runID); taskID != runID {
		r.forward(ctx, &letter{taskID: taskID, message: strayRun{runID, ctx.Sender().GetAddress(), result}})
	}
}

func (r *router) forward(ctx actor.Context, message *letter) {
	if r.leader.ctx.Err() != nil {
		return // a child that started while the router stops would keep it from ever stopping
	}
	to := r.tasks[message.taskID]
	if to == nil {
		to = &route{pid: ctx.Spawn(propsOf(func() actor.Actor { return &taskActor{leader: r.leader, id: message.taskID} }))}
		r.tasks[message.taskID] = to
	}
	to.serial++
	message.serial = to.serial
	ctx.Send(to.pid, message)
}

// HandleFailure restarts a task's actor, which then reads its task again and goes on from there.
func (r *router) HandleFailure(_ *actor.ActorSystem, supervisor actor.Supervisor, child *actor.PID, _ *actor.RestartStatistics, reason, message any) {
	if r.leader.ctx.Err() != nil {
		supervisor.StopChildren(child)
		return
	}
	supervisor.RestartChildren(child)
	if inHand, ok := message.(*letter); ok {
		if command, ok := inHand.message.(*Command); ok {
			command.answer(nil, fmt.Errorf("task %s could not handle the command: %v", command.TaskID, reason))
		}
	}
	for id, to := range r.tasks {
		if to.pid.Equal(child) {
			logCrash(r.leader.Log, id, reason)
			time.AfterFunc(restartDelay, func() { r.leader.tell(id, resume{}) })
		}
	}
}
