package actors

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/proto"

	"github.com/reins-dev/reins/contracts/reinsv1"
	"github.com/reins-dev/reins/internal/text"
)

const (
	outboxBatch      = 1024
	outboxInterval   = 50 * time.Millisecond
	cursorInterval   = time.Second
	maxOutboxBackoff = time.Minute
	keptSetAside     = 100
)

// Consumer takes committed events in order, each at least once.
type Consumer interface {
	Name() string
	// Consume returns an *Undeliverable for an event that it can never take, once it has taken those before it.
	// After any other error it gets the same events again, later.
	Consume(ctx context.Context, events []*reinsv1.Event) error
}

// Undeliverable has the outbox set one event aside, and go on after it.
type Undeliverable struct {
	Sequence uint64
	Cause    error
}

func (u *Undeliverable) Error() string {
	return fmt.Sprintf("event %d is set aside: %v", u.Sequence, u.Cause)
}

// outbox feeds one consumer from the event stream. It only reads, so a consumer that is slow or down delays nothing else.
type outbox struct {
	leader   *Leader
	consumer Consumer
	cursor   *reinsv1.Cursor
	stored   *reinsv1.Cursor
	storedAt time.Time
	backoff  time.Duration
}

func newOutbox(leader *Leader, consumer Consumer, cursors []*reinsv1.Cursor) *outbox {
	o := &outbox{leader: leader, consumer: consumer, stored: &reinsv1.Cursor{Consumer: consumer.Name()}}
	for _, cursor := range cursors {
		if cursor.Consumer == consumer.Name() {
			o.stored = cursor
		}
	}
	o.cursor = proto.CloneOf(o.stored)
	return o
}

func (o *outbox) Receive(ctx actor.Context) {
	switch ctx.Message().(type) {
	case *actor.Started, tick:
		pause := maxOutboxBackoff // if the consumer panics
		defer func() { remind(ctx, pause) }()
		pause = o.feed()
		if o.cursor.LastError != o.stored.LastError || time.Since(o.storedAt) >= cursorInterval {
			o.storeCursor()
		}
	case *actor.Stopping:
		o.storeCursor()
	}
}

// feed delivers one batch, and returns how long to wait before the next.
func (o *outbox) feed() time.Duration {
	cursor := o.cursor
	events, err := o.leader.Store.Events(cursor.Sequence, outboxBatch)
	if err == nil && len(events) == 0 {
		return outboxInterval
	}
	if err == nil {
		err = o.consumer.Consume(o.leader.ctx, events)
	}
	if err == nil {
		cursor.Sequence, cursor.LastError, o.backoff = events[len(events)-1].Sequence, "", 0
		if len(events) < outboxBatch {
			return outboxInterval
		}
		return 0
	}
	cursor.LastError = text.Head(err.Error(), 1024)
	if bad, ok := errors.AsType[*Undeliverable](err); ok {
		cursor.Sequence = bad.Sequence
		cursor.SetAside = append(cursor.SetAside[max(0, len(cursor.SetAside)+1-keptSetAside):], bad.Sequence)
		return 0
	}
	o.backoff = min(max(2*o.backoff, outboxInterval), maxOutboxBackoff)
	return o.backoff
}

// storeCursor may fail: the consumer then sees some events again.
func (o *outbox) storeCursor() {
	if !proto.Equal(o.cursor, o.stored) && o.leader.commit(&reinsv1.Entry{Cursor: o.cursor}) == nil {
		o.stored, o.storedAt = proto.CloneOf(o.cursor), time.Now()
	}
}
