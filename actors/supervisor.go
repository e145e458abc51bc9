package actors

import (
	"fmt"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/proto"

	"github.com/reins-dev/reins/actors/lifecycle"
	"github.com/reins-dev/reins/contracts/reinsv1"
	"github.com/reins-dev/reins/internal/fault"
	"github.com/reins-dev/reins/internal/problem"
	"github.com/reins-dev/reins/internal/text"
)

// supervised is what a task's actor knows of the run actor under it.
type supervised struct {
	pid      *actor.PID
	id       string
	executor *actor.PID
	// stopping says that the executor has been, or will be, told to stop the run.
	stopping bool
	// crashed is the panic that ended the run actor. The task's actor then collects the result itself.
	crashed error
}

// runFailed is HandleFailure's note to the task's actor.
type runFailed struct {
	pid    *actor.PID
	reason any
}

// HandleFailure never restarts a run: every retry is a visible new run.
func (a *taskActor) HandleFailure(_ *actor.ActorSystem, supervisor actor.Supervisor, child *actor.PID, _ *actor.RestartStatistics, reason, _ any) {
	supervisor.StopChildren(child)
	a.leader.tell(a.id, runFailed{child, reason})
}

// superviseRun gives the task a run actor exactly while it is claimed or has an unsealed run.
func (a *taskActor) superviseRun(ctx actor.Context) {
	unsealed := a.task.Unsealed()
	id, node := unsealed.GetId(), unsealed.GetNode()
	if a.task.GetState() == reinsv1.Task_CLAIMED {
		id, node = lifecycle.NextRunID(a.task), a.task.Node
	}
	if a.run != nil && a.run.id != id {
		ctx.Stop(a.run.pid)
		a.run = nil
	}
	if id == "" {
		return
	}
	canceled := unsealed.GetState() == reinsv1.Run_CANCELED
	if a.run == nil {
		run := &runActor{leader: a.leader, id: id, executor: a.leader.Workers[node].Executor}
		a.run = &supervised{id: id, executor: run.executor, pid: ctx.Spawn(actor.PropsFromProducer(func() actor.Actor { return run }))}
		if unsealed == nil {
			ctx.Send(a.run.pid, assemble{a.task})
		} else if !canceled {
			ctx.Send(a.run.pid, findAgain{unsealed.Context})
		}
	}
	if canceled && !a.run.stopping {
		a.run.stopping = true
		ctx.Send(a.run.pid, &reinsv1.StopRun{RunId: id})
	}
}

func (a *taskActor) hearFromRun(ctx actor.Context, message any) {
	if a.run == nil {
		return
	}
	switch m := message.(type) {
	case assembled:
		if a.run.pid.Equal(ctx.Sender()) {
			a.startRun(ctx, m)
		}
	case *reinsv1.RunEnded:
		a.finishRun(ctx, m.Result, lifecycle.System)
	case runFailed:
		if a.run.pid.Equal(m.pid) {
			a.settleFailure(ctx, m.reason)
		}
	}
}

// startRun commits the run before its agent starts, so that no agent runs that the stored state does not know of.
func (a *taskActor) startRun(ctx actor.Context, m assembled) {
	err := m.err
	if err == nil {
		step := lifecycle.Begin(a.task, lifecycle.System, time.Now())
		check(step.Start(m.blob.Digest))
		if err = a.commit(step, nil, []*reinsv1.Blob{m.blob}); problem.KindOf(err) != problem.Invalid {
			check(err)
		}
	}
	if err != nil {
		a.advance(lifecycle.System, nil, func(step *lifecycle.Step) { step.FailToStart(err.Error()) })
		return
	}
	fault.Point("run.committed")
	ctx.Send(a.run.pid, &reinsv1.StartRun{Context: m.context})
}

// settleFailure turns a run actor's failure into one commit: the FAILED run with its evidence.
func (a *taskActor) settleFailure(ctx actor.Context, reason any) {
	if failure, ok := reason.(*runFailure); ok {
		a.finishRun(ctx, failure.result, lifecycle.Supervisor)
		return
	}
	logCrash(a.leader.Log, a.run.id, reason)
	a.run.crashed = fmt.Errorf("a fault in Reins ended the run: %v; the node's log has the details", reason)
	if a.task.State == reinsv1.Task_CLAIMED {
		a.advance(lifecycle.Supervisor, nil, func(step *lifecycle.Step) { step.FailToStart(a.run.crashed.Error()) })
		return
	}
	a.run.stopping = true
	ctx.Request(a.run.executor, &reinsv1.StopRun{RunId: a.run.id})
}

func (a *taskActor) finishRun(ctx actor.Context, result *reinsv1.Result, principal string) {
	if result.RunId != a.run.id {
		return
	}
	if a.run.crashed != nil {
		principal = lifecycle.Supervisor
		if !lifecycle.Fatal(result.Reason) {
			result = proto.CloneOf(result)
			result.Reason, result.Message = reinsv1.ReasonInterrupted, text.Head(a.run.crashed.Error(), 1024)
		}
	}
	blob, err := BlobOf(result)
	check(err)
	fault.Point("run.ended")
	a.advance(principal, []*reinsv1.Blob{blob}, func(step *lifecycle.Step) { step.Finish(result, blob.Digest) })
	fault.Point("run.finished")
	a.leader.Live.end(result.RunId)
	ctx.Send(a.run.executor, &reinsv1.ReleaseRun{RunId: result.RunId})
}
