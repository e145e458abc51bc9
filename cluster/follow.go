package cluster

import (
	"context"
	"slices"
	"sync"

	"github.com/reins-dev/reins/internal/problem"
)

// following is the voter that last answered a worker's heartbeat. A worker has no Raft to tell it who leads.
type following struct {
	mu  sync.Mutex
	id  string
	ctx context.Context
	end context.CancelFunc
}

func (f *following) get() (string, context.Context) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.id, f.ctx
}

func (f *following) set(id string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if id == f.id {
		return
	}
	if f.end != nil {
		f.end()
	}
	f.id = id
	f.ctx, f.end = context.WithCancel(context.Background())
}

// AskLeader has ask call the leader, with a context that ends when this node takes another for the leader.
func (s *Self) AskLeader(ctx context.Context, ask func(ctx context.Context, node string) error) error {
	leader, until := s.following.get()
	if v := s.voter.Load(); v != nil {
		known, err := v.awaitLeader(ctx)
		if err != nil {
			return err
		}
		leader, until = known.id, known.ctx
	}
	if leader == "" {
		return problem.Unavailable.Errorf("no leader has answered this node yet")
	}
	ctx, release := whileLeading(ctx, until)
	defer release()
	return ask(ctx, leader)
}

func whileLeading(parent, leading context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(parent)
	detach := context.AfterFunc(leading, func() { cancel(errLeaderChanged) })
	return ctx, func() { detach(); cancel(nil) }
}

// findLeader tries one voter after another, for as long as ask gets a problem.Unavailable.
func (s *Self) findLeader(ctx context.Context, ask func(ctx context.Context, node string) error) error {
	last, _ := s.following.get()
	voters := s.directory.voters()
	first := max(slices.Index(voters, last), 0)
	err := problem.Unavailable.Errorf("no voter is known")
	for i := range voters {
		id := voters[(first+i)%len(voters)]
		if err = ask(ctx, id); problem.KindOf(err) != problem.Unavailable {
			s.following.set(id)
			break
		}
	}
	return err
}
