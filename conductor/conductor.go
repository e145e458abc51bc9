// Package conductor holds the use cases behind every interface. Each takes the caller's token and a request,
// checks both, and returns errors of package problem.
package conductor

import (
	"context"
	"io"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"
	"google.golang.org/protobuf/proto"

	"github.com/reins-dev/reins/actors"
	"github.com/reins-dev/reins/contracts"
	"github.com/reins-dev/reins/contracts/reinsv1"
	"github.com/reins-dev/reins/gitprovider"
	"github.com/reins-dev/reins/governance"
	"github.com/reins-dev/reins/internal/problem"
	"github.com/reins-dev/reins/persistence"
)

// cachedSettings is how many different reins.yaml files are kept parsed.
const cachedSettings = 64

// Git reads projects' repositories and delivers to them. gitprovider.Provider documents the methods.
type Git interface {
	Inspect(context.Context, gitprovider.Repository) (gitprovider.Repository, error)
	Resolve(ctx context.Context, repository gitprovider.Repository, base string) (gitprovider.Base, error)
	CheckDelivery(ctx context.Context, repository gitprovider.Repository, kind string, base gitprovider.Base) error
	Mirror(ctx context.Context, repository gitprovider.Repository, commit string) (string, error)
	Diff(context.Context, gitprovider.Repository, gitprovider.Change, io.Writer) error
	Archive(context.Context, gitprovider.Repository, gitprovider.Change, io.Writer) error
	Deliver(context.Context, gitprovider.Repository, gitprovider.Delivery) (string, error)
}

// Config is what a Conductor works with.
type Config struct {
	NodeID, Version string
	State           *persistence.State
	Blobs           *persistence.Blobs
	Space           *persistence.Space
	Committer       actors.Committer
	Git             Git
	Secrets         *Secrets
	Live            *actors.Live
	// Stop begins the node's shutdown.
	Stop func()
}

// Conductor serves use cases while its node leads.
type Conductor struct {
	config   Config
	leader   atomic.Pointer[actors.Leader]
	settings *lru.Cache[string, *governance.Settings]
}

// New returns a Conductor that answers "unavailable" until SetLeader is called.
func New(config Config) *Conductor {
	settings, _ := lru.New[string, *governance.Settings](cachedSettings) // it fails only for a size below one
	return &Conductor{config: config, settings: settings}
}

// SetLeader gives the Conductor a term's actors, or nil when the term has ended.
func (c *Conductor) SetLeader(leader *actors.Leader) { c.leader.Store(leader) }

// admit is the one place where requests are authorized. The project is "" for a request that is about none.
func (c *Conductor) admit(caller *reinsv1.Token, action governance.Action, project string, request proto.Message) error {
	if c.leader.Load() == nil { // only a leader is sure to have applied every commit
		return actors.ErrNotLeading
	}
	if err := governance.Authorize(caller, action, project); err != nil {
		return err
	}
	return contracts.Validate(request)
}

// admitToTask is admit for a request about one task, which it returns.
func (c *Conductor) admitToTask(caller *reinsv1.Token, action governance.Action, taskID string, request proto.Message) (*reinsv1.Task, error) {
	task, err := c.config.State.Task(taskID[:min(len(taskID), maxIDBytes)])
	if err != nil {
		return nil, err
	}
	if err := c.admit(caller, action, task.GetProject(), request); err != nil {
		return nil, err
	}
	if task == nil {
		return nil, actors.UnknownTask(taskID)
	}
	return task, nil
}

// maxIDBytes is the API's limit on an ID. A longer one is refused once the caller is known to be allowed to ask.
const maxIDBytes = 64

// GetStatus describes the node, its totals and its outbox.
func (c *Conductor) GetStatus(_ context.Context, caller *reinsv1.Token, request *reinsv1.GetStatusRequest) (*reinsv1.GetStatusResponse, error) {
	if err := c.admit(caller, governance.Read, "", request); err != nil {
		return nil, err
	}
	cursors, err := c.config.State.Cursors()
	head := c.config.State.Head()
	status := &reinsv1.GetStatusResponse{
		Node: c.config.NodeID, Version: c.config.Version, Principal: caller.Principal,
		Sequence: head.LastSequence, Tasks: map[string]uint32{}, Outbox: cursors,
	}
	for state, total := range head.TaskTotals {
		if total > 0 {
			status.Tasks[reinsv1.Task_State(state).String()] = total
		}
	}
	return status, err
}

// StopNode begins this node's shutdown.
func (c *Conductor) StopNode(_ context.Context, caller *reinsv1.Token, request *reinsv1.StopNodeRequest) (*reinsv1.StopNodeResponse, error) {
	if err := c.admit(caller, governance.Administer, "", request); err != nil {
		return nil, err
	}
	c.config.Stop()
	return &reinsv1.StopNodeResponse{}, nil
}

func (c *Conductor) project(name string) (*reinsv1.Project, error) {
	if project := c.config.State.Project(name); project != nil {
		return project, nil
	}
	return nil, problem.NotFound.Errorf("there is no project %q: `reins project list` shows the names, and `reins project add` adds one", name)
}
