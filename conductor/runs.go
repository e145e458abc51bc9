package conductor

import (
	"bufio"
	"context"
	"io"
	"os"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/reins-dev/reins/contracts/reinsv1"
	"github.com/reins-dev/reins/gitprovider"
	"github.com/reins-dev/reins/internal/problem"
)

const (
	activityPerMessage = 256
	// quietRunInterval is how often a viewer looks at a run that has reported nothing yet.
	quietRunInterval = 25 * time.Millisecond
)

// runRequest is a query about one run, or about a task's last.
type runRequest interface {
	proto.Message
	GetRunId() string
}

func (c *Conductor) readRun(ctx context.Context, caller *reinsv1.Token, request runRequest) (*reinsv1.Task, *reinsv1.Run, error) {
	id := request.GetRunId()
	task, err := c.readTask(ctx, caller, reinsv1.TaskID(id), request)
	if err != nil {
		return nil, nil, err
	}
	run := task.FindRun(id)
	if id == task.Id {
		run = task.LastRun()
	}
	switch {
	case run != nil:
		return task, run, nil
	case len(task.Runs) == 0:
		return nil, nil, problem.NotFound.Errorf("task %s has had no run; it is %s", task.Id, task.State)
	default:
		return nil, nil, problem.NotFound.Errorf("there is no run %q: `reins task show %s` lists that task's runs", id, task.Id)
	}
}

func (c *Conductor) result(run *reinsv1.Run) (*reinsv1.Result, error) {
	taskID := reinsv1.TaskID(run.Id)
	if run.Result == "" {
		return nil, problem.Conflict.Errorf("run %s has not ended: wait for it with `reins task wait %s`", run.Id, taskID)
	}
	result := &reinsv1.Result{}
	return result, c.config.State.Blob(taskID, run.Result, result)
}

// GetResult returns how a run ended, with the list of its evidence.
func (c *Conductor) GetResult(ctx context.Context, caller *reinsv1.Token, request *reinsv1.GetResultRequest) (*reinsv1.GetResultResponse, error) {
	_, run, err := c.readRun(ctx, caller, request)
	if err != nil {
		return nil, err
	}
	result, err := c.result(run)
	return &reinsv1.GetResultResponse{Result: result}, err
}

// ReadEvidence writes one file of a run's evidence.
func (c *Conductor) ReadEvidence(ctx context.Context, caller *reinsv1.Token, request *reinsv1.ReadEvidenceRequest, out io.Writer) error {
	_, run, err := c.readRun(ctx, caller, request)
	if err != nil {
		return err
	}
	result, err := c.result(run)
	if err != nil {
		return err
	}
	file := result.File(request.Name)
	if file == nil {
		return problem.NotFound.Errorf("the evidence of run %s has no file %q", run.Id, request.Name)
	}
	content, err := c.openBlob(ctx, file.Digest)
	if err != nil {
		return err
	}
	defer content.Close()
	_, err = io.Copy(out, content)
	return err
}

func (c *Conductor) openBlob(ctx context.Context, digest string) (*os.File, error) {
	path, err := c.config.Cluster.Blob(ctx, digest)
	if err != nil {
		return nil, err
	}
	return os.Open(path)
}

// ReadDiff writes the diff of a run's stored tree against the base commit.
func (c *Conductor) ReadDiff(ctx context.Context, caller *reinsv1.Token, request *reinsv1.ReadDiffRequest, out io.Writer) error {
	repository, change, err := c.storedChange(ctx, caller, request)
	if err != nil {
		return err
	}
	return repository.git.Diff(ctx, repository.Repository, change, out)
}

// ReadTree writes a run's stored tree as a tar archive.
func (c *Conductor) ReadTree(ctx context.Context, caller *reinsv1.Token, request *reinsv1.ReadTreeRequest, out io.Writer) error {
	repository, change, err := c.storedChange(ctx, caller, request)
	if err != nil {
		return err
	}
	return repository.git.Archive(ctx, repository.Repository, change, out)
}

func (c *Conductor) storedChange(ctx context.Context, caller *reinsv1.Token, request runRequest) (repository repository, change gitprovider.Change, err error) {
	task, run, err := c.readRun(ctx, caller, request)
	if err == nil {
		_, err = c.result(run)
	}
	if err != nil {
		return repository, change, err
	}
	if run.Lost {
		return repository, change, problem.NotFound.Errorf("run %s was lost with node %s; its change is stored if that node comes back", run.Id, run.Node)
	}
	if run.Tree == "" {
		return repository, change, problem.NotFound.Errorf("run %s ended before it had a workspace, so it has no change", run.Id)
	}
	repository, err = c.repository(task.Project)
	return repository, changeOf(task, run), err
}

// StreamActivity sends what a run has done: from memory while it is live, and from its evidence once it is sealed.
func (c *Conductor) StreamActivity(ctx context.Context, caller *reinsv1.Token, request *reinsv1.StreamActivityRequest, send func([]*reinsv1.Activity) error) error {
	task, run, err := c.readRun(ctx, caller, request)
	if err != nil {
		return err
	}
	_, ctx, release, err := c.config.Cluster.Leader(ctx) // live activity is the leader's
	if err != nil {
		return err
	}
	defer release()
	after := request.After
	for run.Result == "" {
		activity, changed := c.config.Live.After(run.Id, after)
		if len(activity) > 0 {
			if err := send(activity); err != nil {
				return err
			}
			after = activity[len(activity)-1].Number
		}
		if !request.Follow && changed != nil {
			return nil
		}
		var quiet <-chan time.Time
		if changed == nil {
			quiet = time.After(quietRunInterval)
		}
		select {
		case <-changed:
		case <-quiet:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if task, err = c.config.State.Task(task.Id); err != nil {
			return err
		}
		if run = task.FindRun(run.Id); !request.Follow && run.Result == "" {
			return nil
		}
	}
	return c.sealedActivity(ctx, run, after, send)
}

func (c *Conductor) sealedActivity(ctx context.Context, run *reinsv1.Run, after uint32, send func([]*reinsv1.Activity) error) error {
	result, err := c.result(run)
	evidence := result.File(reinsv1.EvidenceActivity)
	if err != nil || evidence == nil {
		return err
	}
	file, err := c.openBlob(ctx, evidence.Digest)
	if err != nil {
		return err
	}
	defer file.Close()
	var batch []*reinsv1.Activity
	lines := bufio.NewScanner(file)
	for lines.Scan() {
		activity := &reinsv1.Activity{}
		if err := protojson.Unmarshal(lines.Bytes(), activity); err != nil {
			return err
		}
		if activity.Number > after {
			batch = append(batch, activity)
		}
		if len(batch) == activityPerMessage {
			if err := send(batch); err != nil {
				return err
			}
			batch = nil
		}
	}
	if len(batch) == 0 || lines.Err() != nil {
		return lines.Err()
	}
	return send(batch)
}
