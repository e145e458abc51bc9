package node

import (
	"context"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/reins-dev/reins/actors"
	"github.com/reins-dev/reins/conductor"
	"github.com/reins-dev/reins/contracts/reinsv1"
	"github.com/reins-dev/reins/harness"
	"github.com/reins-dev/reins/internal/fault"
	"github.com/reins-dev/reins/internal/text"
	"github.com/reins-dev/reins/persistence"
)

const parallelBlobWrites = 8

// localHarness turns the IDs and digests that an executor has into this node's paths, and back.
type localHarness struct {
	*harness.Launcher
	useCases *conductor.Conductor
	blobs    *persistence.Blobs
}

func (n *node) newHarness(useCases *conductor.Conductor) (*localHarness, error) {
	executable, err := os.Executable()
	launcher := &harness.Launcher{
		Executable: executable, Dir: filepath.Join(n.options.DataDir, "harness"), Hidden: []string{n.options.DataDir},
		Config: n.config.harness(), Environ: n.options.Environ,
	}
	return &localHarness{Launcher: launcher, useCases: useCases, blobs: n.blobs}, err
}

// Execute implements actors.Harness.
func (h *localHarness) Execute(ctx context.Context, job actors.Job) (*reinsv1.Result, error) {
	if !h.Started(job.RunID) {
		if job.Context == nil || job.Stop.Err() != nil {
			return &reinsv1.Result{RunId: job.RunID, Reason: reinsv1.ReasonInterrupted, Message: "stopped before it began"}, nil
		}
		if err := h.start(ctx, job.Context); err != nil {
			message := text.Head("the run could not start: "+err.Error(), 2048)
			return &reinsv1.Result{RunId: job.RunID, Reason: reinsv1.ReasonSetup, Message: message}, nil
		}
		fault.Point("harness.started")
	}
	waiting, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)
	defer context.AfterFunc(job.Stop, func() {
		if err := h.Stop(job.RunID); err != nil {
			abandon(err) // the executor tries again
		}
	})()
	sealed, err := h.Wait(waiting, job.RunID, job.Report)
	if err != nil {
		return nil, err
	}
	return sealed.Result, h.store(sealed)
}

func (h *localHarness) start(ctx context.Context, pkg *reinsv1.ContextPackage) (err error) {
	var inputs harness.Inputs
	if inputs.Mirror, err = h.useCases.Mirror(ctx, pkg); err != nil {
		return err
	}
	if pkg.Start != nil {
		inputs.StartPack = h.blobs.Path(pkg.Start.Pack)
	}
	return h.Start(pkg, inputs)
}

// store makes the evidence and the change durable, which must come before the commit that names them.
func (h *localHarness) store(sealed *harness.Sealed) error {
	var group errgroup.Group
	group.SetLimit(parallelBlobWrites)
	put := func(digest, path string) {
		group.Go(func() error {
			file, err := os.Open(path)
			if err != nil {
				return err
			}
			defer file.Close()
			return h.blobs.Put(digest, file)
		})
	}
	for _, file := range sealed.Result.Evidence {
		put(file.Digest, filepath.Join(sealed.EvidenceDir, file.Name))
	}
	if change := sealed.Result.Change; change != nil {
		put(change.Pack, sealed.Pack)
	}
	return group.Wait()
}
