package harness

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/reins-dev/reins/contracts/reinsv1"
)

// failure is an ending other than success. As the cause of a context, it stops whatever is running.
type failure struct {
	reason string
	// message gives the cause and the cure.
	message string
	// feedback is for the next run's agent.
	feedback string
	retryAt  time.Time
}

func (f *failure) Error() string { return f.message }

func fail(reason, format string, args ...any) *failure {
	return &failure{reason: reason, message: fmt.Sprintf(format, args...)}
}

var errStopped = fail(reinsv1.ReasonInterrupted, "the run was told to stop")

// failureOf returns the failure in err, or that which ended ctx. Any other error is a fault of the machine,
// which another attempt would meet again.
func failureOf(ctx context.Context, err error) *failure {
	if err == nil {
		return nil
	}
	if found, ok := errors.AsType[*failure](errors.Join(err, context.Cause(ctx))); ok {
		return found
	}
	return fail(reinsv1.ReasonSetup, "the Harness could not go on: %v. Check the node with `reins doctor`, then retry", err)
}
