package actors

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/reins-dev/reins/contracts/reinsv1"
	"github.com/reins-dev/reins/internal/fault"
)

// runActor has one run's context assembled, and drives the executor that runs it. Its parent commits for it.
type runActor struct {
	leader   *Leader
	id       string
	executor *actor.PID
	ended    bool
}

// assemble asks for a claimed task's context package.
type assemble struct{ task *reinsv1.Task }

type assembled struct {
	context *reinsv1.ContextPackage
	blob    *reinsv1.Blob
	err     error
}

// findAgain resumes a committed run from the context package with this digest.
type findAgain struct{ context string }

// runFailure is a broken budget or policy, raised to the supervisor with the sealed result.
type runFailure struct{ result *reinsv1.Result }

func (r *runActor) Receive(ctx actor.Context) {
	defer keepStack()
	switch m := ctx.Message().(type) {
	case assemble:
		fault.Point("run.assemble")
		var reply assembled
		if reply.context, reply.err = r.leader.Errands.Assemble(r.leader.ctx, m.task); reply.err == nil {
			reply.blob, reply.err = BlobOf(reply.context)
		}
		if r.leader.ctx.Err() == nil { // an assembly that the term's end cut short is no failure of the task
			ctx.Request(ctx.Parent(), reply)
		}
	case findAgain:
		start := &reinsv1.StartRun{Context: &reinsv1.ContextPackage{}}
		check(r.leader.Store.Blob(reinsv1.TaskID(r.id), m.context, start.Context))
		ctx.Request(r.executor, start)
	case *reinsv1.StartRun, *reinsv1.StopRun:
		if !r.ended { // else it could reach the executor after the release
			ctx.Request(r.executor, m)
		}
	case *reinsv1.RunProgress:
		fault.Point("run.progress")
		r.leader.Live.add(r.id, m.Activity)
	case *reinsv1.RunEnded:
		r.ended = true
		if m.Result.Reason == reinsv1.ReasonBudget || m.Result.Reason == reinsv1.ReasonPolicy {
			panic(&runFailure{m.Result})
		}
		ctx.Send(ctx.Parent(), m)
	}
}
