package actors

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/reins-dev/reins/contracts/reinsv1"
	"github.com/reins-dev/reins/internal/fault"
)

// watchInterval is how often a run asks its executor again. Messages between nodes arrive at most once.
const watchInterval = 500 * time.Millisecond

// runActor has one run's context assembled, and drives the executor that runs it. Its parent commits for it.
type runActor struct {
	leader   *Leader
	id, node string
	// context is the digest of the run's stored context package.
	context  string
	executor *actor.PID
	reminder *time.Timer
	// quiet leaves out everything but the result, in the successor of an actor that panicked.
	quiet           bool
	stopping, ended bool
}

// assemble asks for a claimed task's context package.
type assemble struct{ task *reinsv1.Task }

type assembled struct {
	context *reinsv1.ContextPackage
	blob    *reinsv1.Blob
	err     error
}

// runFailure is a broken budget or policy, raised to the supervisor with the sealed result.
type runFailure struct{ result *reinsv1.Result }

// runLost says that a run's lease has expired.
type runLost struct{ started bool }

func (r *runActor) Receive(ctx actor.Context) {
	defer keepStack()
	if _, ok := ctx.Message().(*actor.Stopping); ok && r.reminder != nil {
		r.reminder.Stop()
	}
	if r.ended { // anything more could reach the executor after the release
		return
	}
	if sender := ctx.Sender(); sender != nil {
		if sender.Address == r.node { // remoting has checked that against the node's certificate
			r.hearFromExecutor(ctx)
		}
		return
	}
	switch m := ctx.Message().(type) {
	case assemble:
		r.assemble(ctx, m.task)
	case *reinsv1.StartRun:
		r.send(ctx, m)
	case *reinsv1.StopRun:
		r.stopping = true
		r.send(ctx, m)
	case tick:
		r.watch(ctx)
	}
}

func (r *runActor) assemble(ctx actor.Context, task *reinsv1.Task) {
	fault.Point("run.assemble")
	var reply assembled
	if reply.context, reply.err = r.leader.Errands.Assemble(r.leader.ctx, task); reply.err == nil {
		reply.blob, reply.err = BlobOf(reply.context)
		r.context = reply.blob.Digest
	}
	if r.leader.ctx.Err() == nil { // an assembly that the term's end cut short is no failure of the task
		ctx.Request(ctx.Parent(), reply)
	}
}

func (r *runActor) send(ctx actor.Context, message any) {
	ctx.Request(r.executor, message)
	if r.reminder != nil {
		r.reminder.Stop()
	}
	r.reminder = remind(ctx, watchInterval)
}

func (r *runActor) watch(ctx actor.Context) {
	// The leader's own executor always answers, and says so itself if its Harness has lost the lease.
	if r.node != r.leader.NodeID {
		if expired, started := r.leader.expireLease(r.id); expired {
			r.ended = true
			ctx.Request(ctx.Parent(), runLost{started})
			return
		}
	}
	if r.stopping {
		r.send(ctx, &reinsv1.StopRun{RunId: r.id})
	} else {
		r.send(ctx, &reinsv1.WatchRun{RunId: r.id, After: r.leader.Live.last(r.id).GetNumber()})
	}
}

func (r *runActor) hearFromExecutor(ctx actor.Context) {
	switch m := ctx.Message().(type) {
	case *reinsv1.RunUnknown:
		if m.RunId == r.id && !r.stopping {
			start := &reinsv1.StartRun{Context: &reinsv1.ContextPackage{}}
			check(r.leader.Store.Blob(reinsv1.TaskID(r.id), r.context, start.Context))
			r.send(ctx, start)
		}
	case *reinsv1.RunProgress:
		if m.RunId == r.id && !r.quiet {
			fault.Point("run.progress")
			r.leader.Live.add(r.id, m.Activity, m.Replayed)
		}
	case *reinsv1.RunEnded:
		if m.Result.GetRunId() != r.id {
			return
		}
		r.ended = true
		result := checked(m.Result)
		if !r.quiet && (result.Reason == reinsv1.ReasonBudget || result.Reason == reinsv1.ReasonPolicy) {
			panic(&runFailure{result})
		}
		ctx.Request(ctx.Parent(), runEnded{result})
	}
}

// runEnded is a result that comes from the run's own node, and fits its schema.
type runEnded struct{ result *reinsv1.Result }
