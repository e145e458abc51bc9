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
	"github.com/reins-dev/reins/governance"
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

func (c *Conductor) admitToRun(caller *reinsv1.Token, request runRequest) (*reinsv1.Task, *reinsv1.Run, error) {
	id := request.GetRunId()
	task, err := c.admitToTask(caller, governance.Read, reinsv1.TaskID(id), request)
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
func (c *Conductor) GetResult(_ context.Context, caller *reinsv1.Token, request *reinsv1.GetResultRequest) (*reinsv1.GetResultResponse, error) {
	_, run, err := c.admitToRun(caller, request)
	if err != nil {
		return nil, err
	}
	result, err := c.result(run)
	return &reinsv1.GetResultResponse{Result: result}, err
}

// ReadEvidence writes one file of a run's evidence.
func (c *Conductor) ReadEvidence(_ context.Context, caller *reinsv1.Token, request *reinsv1.ReadEvidenceRequest, out io.Writer) error {
	_, run, err := c.admitToRun(caller, request)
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
	return c.config.Blobs.Copy(out, file.Digest)
}

// ReadDiff writes the diff of a run's stored tree against the base commit.
func (c *Conductor) ReadDiff(ctx context.Context, caller *reinsv1.Token, request *reinsv1.ReadDiffRequest, out io.Writer) error {
	repository, change, err := c.storedChange(caller, request)
	if err != nil {
		return err
	}
	return c.config.Git.Diff(ctx, repository, change, out)
}

// ReadTree writes a run's stored tree as a tar archive.
func (c *Conductor) ReadTree(ctx context.Context, caller *reinsv1.Token, request *reinsv1.ReadTreeRequest, out io.Writer) error {
	repository, change, err := c.storedChange(caller, request)
	if err != nil {
		return err
	}
	return c.config.Git.Archive(ctx, repository, change, out)
}

func (c *Conductor) storedChange(caller *reinsv1.Token, request runRequest) (repository gitprovider.Repository, change gitprovider.Change, err error) {
	task, run, err := c.admitToRun(caller, request)
	if err == nil {
		_, err = c.result(run)
	}
	if err != nil {
		return repository, change, err
	}
	if run.Tree == "" {
		return repository, change, problem.NotFound.Errorf("run %s ended before it had a workspace, so it has no change", run.Id)
	}
	_, repository, err = c.repository(task.Project)
	return repository, c.change(task, run), err
}

// StreamActivity sends what a run has done: from memory while it is live, and from its evidence once it is sealed.
func (c *Conductor) StreamActivity(ctx context.Context, caller *reinsv1.Token, request *reinsv1.StreamActivityRequest, send func([]*reinsv1.Activity) error) error {
	task, run, err := c.admitToRun(caller, request)
	if err != nil {
		return err
	}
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
	return c.sealedActivity(run, after, send)
}

func (c *Conductor) sealedActivity(run *reinsv1.Run, after uint32, send func([]*reinsv1.Activity) error) error {
	result, err := c.result(run)
	evidence := result.File(reinsv1.EvidenceActivity)
	if err != nil || evidence == nil {
		return err
	}
	file, err := os.Open(c.config.Blobs.Path(evidence.Digest))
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
