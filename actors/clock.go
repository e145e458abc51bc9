package actors

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/reins-dev/reins/contracts/reinsv1"
)

const (
	timerInterval  = 100 * time.Millisecond
	timersPerTick  = 2048
	expiryInterval = time.Hour
	keysPerEntry   = 1024
)

// clock fires the timers that are stored with tasks, so a waiting task needs no actor. It also expires idempotency
// keys, through the log: a replica that expired them by its own clock could answer differently from the others.
type clock struct {
	leader     *Leader
	nextExpiry time.Time
}

func (c *clock) Receive(ctx actor.Context) {
	switch ctx.Message().(type) {
	case *actor.Started, tick:
		defer remind(ctx, timerInterval)
		now := time.Now()
		due, err := c.leader.Store.DueTasks(now, timersPerTick)
		check(err)
		for _, id := range due { // a timer stays due until its task commits, so a lost message is sent again
			c.leader.tell(id, resume{})
		}
		if now.After(c.nextExpiry) {
			c.expireKeys(now)
		}
	}
}

func (c *clock) expireKeys(now time.Time) {
	c.nextExpiry = now.Add(expiryInterval)
	keys, err := c.leader.Store.ExpiredReceipts(now, keysPerEntry)
	check(err)
	if len(keys) > 0 && c.leader.commit(&reinsv1.Entry{ExpiredReceiptKeys: keys}) == nil && len(keys) == keysPerEntry {
		c.nextExpiry = now
	}
}
