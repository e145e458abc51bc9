package client

import (
	"context"
	"math/rand/v2"
	"time"

	"connectrpc.com/connect"

	"github.com/reins-dev/reins/contracts/reinsv1"
)

const (
	firstBackoff = 10 * time.Millisecond
	maxBackoff   = 500 * time.Millisecond
	// firstContactPatience applies until a connection has been made: the address is more likely wrong than its node away.
	firstContactPatience = time.Second
	// healthyAfter is how long a try must last to show that the node was back. It is above any timeout of connecting.
	healthyAfter = 3 * dialTimeout
)

// repeatable reports whether sending a request twice does no more than sending it once.
func repeatable(request any) bool {
	switch request := request.(type) {
	case command:
		return request.GetKey() != ""
	case *reinsv1.GetTaskRequest, *reinsv1.WaitTaskRequest, *reinsv1.ListTasksRequest, *reinsv1.GetTimelineRequest,
		*reinsv1.GetResultRequest, *reinsv1.ListProjectsRequest, *reinsv1.ListTokensRequest, *reinsv1.GetStatusRequest:
		return true
	default:
		return false
	}
}

func (c *Client) repeating(next connect.UnaryFunc) connect.UnaryFunc {
	return func(ctx context.Context, request connect.AnyRequest) (connect.AnyResponse, error) {
		if !repeatable(request.Any()) {
			return next(ctx, request)
		}
		tries := c.newTries()
		for {
			response, err := next(ctx, request)
			if err == nil {
				return response, nil
			}
			if err := tries.pause(ctx, err); err != nil {
				return nil, err
			}
		}
	}
}

// tries paces the tries of one call.
type tries struct {
	client *Client
	// began is when the latest try began, and failing is when the outage did. failing is zero outside an outage.
	began, failing time.Time
	backoff        time.Duration
}

func (c *Client) newTries() tries { return tries{client: c, began: time.Now()} }

// progress ends the outage, so that the next one gets the whole patience.
func (t *tries) progress() { t.failing = time.Time{} }

// pause waits until the next try is due, or returns the error that the call must end with.
func (t *tries) pause(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return contextError(ctx)
	}
	patience, reached := t.client.patience, t.client.link.reached.Load()
	if !reached {
		patience = min(patience, firstContactPatience)
	}
	if patience <= 0 || !Transient(err) {
		return err
	}
	now := time.Now()
	if t.failing.IsZero() || now.Sub(t.began) > healthyAfter {
		t.failing, t.backoff = now, firstBackoff
		if reached {
			t.client.onOutage(err)
		}
	}
	if now.Sub(t.failing) >= patience {
		return err
	}
	select {
	case <-ctx.Done():
		return contextError(ctx)
	case <-time.After(t.backoff/2 + rand.N(t.backoff/2)):
	}
	t.began, t.backoff = time.Now(), min(2*t.backoff, maxBackoff)
	return nil
}
