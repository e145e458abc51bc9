// Package node assembles a running node from the other packages. It holds no rule.
package node

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"path/filepath"
	"sync"

	"github.com/reins-dev/reins/actors"
	"github.com/reins-dev/reins/cluster"
	"github.com/reins-dev/reins/conductor"
	"github.com/reins-dev/reins/gitprovider"
	"github.com/reins-dev/reins/internal/id"
	"github.com/reins-dev/reins/internal/local"
	"github.com/reins-dev/reins/internal/problem"
	"github.com/reins-dev/reins/persistence"
)

// Options say how to run a node. Listen and Slots override the config file where they are set.
type Options struct {
	DataDir, ConfigFile, Listen string
	Slots                       *int
	Version                     string
	// Environ is where model credentials and toolchains are found.
	Environ []string
	Log     io.Writer
	// Ready is called once the node serves.
	Ready func(address string)

	// Harness and Git replace the real ones, in order to measure or test the control plane alone.
	Harness actors.Harness
	Git     conductor.Git
}

// node is the parts of a node that has its data open.
type node struct {
	options Options
	config  config
	id      string
	log     *slog.Logger
	state   *persistence.State
	blobs   *persistence.Blobs
	voter   *cluster.Voter
}

var errStopping = problem.Unavailable.Errorf("the node is stopping")

// Serve runs a node until ctx ends or it is told to stop. Agents that are running go on without it.
func Serve(ctx context.Context, options Options) (err error) {
	n := &node{options: options, log: slog.New(slog.NewTextHandler(options.Log, nil))}
	if n.config, err = loadConfig(options); err != nil {
		return err
	}
	if n.options.DataDir, err = filepath.Abs(options.DataDir); err != nil {
		return err
	}
	dir := n.options.DataDir
	unlock, err := local.Lock(dir)
	if err != nil {
		return err
	}
	defer unlock()
	listener, err := listen(ctx, n.config.Listen)
	if err != nil {
		return err
	}
	defer listener.Close()

	if n.id, err = persistence.Identify(dir, id.New("n")); err != nil {
		return err
	}
	if n.state, err = persistence.OpenState(dir, n.log); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, n.state.Close()) }()
	n.voter, err = cluster.Open(cluster.Config{
		NodeID: n.id, DataDir: dir, State: n.state, Log: n.log,
		SnapshotBytes: n.config.Storage.SnapshotBytes, TrailingEntries: n.config.Storage.TrailingEntries,
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, n.voter.Close()) }()
	if n.blobs, err = persistence.OpenBlobs(dir); err != nil {
		return err
	}
	return n.run(ctx, listener)
}

func (n *node) run(parent context.Context, listener net.Listener) error {
	// Waiting callers are told the cause, which must be one that makes them try again.
	ctx, stop := context.WithCancelCause(context.WithoutCancel(parent))
	defer context.AfterFunc(parent, func() { stop(errStopping) })()
	var running sync.WaitGroup
	defer running.Wait()
	defer stop(errStopping)

	dir, live := n.options.DataDir, &actors.Live{}
	secrets, err := openSecrets(dir)
	if err != nil {
		return err
	}
	git := n.options.Git
	if git == nil {
		git = gitprovider.New(filepath.Join(dir, "mirrors"))
	}
	useCases := conductor.New(conductor.Config{
		NodeID: n.id, Version: n.options.Version, State: n.state, Blobs: n.blobs, Committer: n.voter, Git: git,
		Space:   &persistence.Space{Dir: dir, FloorBytes: n.config.Storage.MinFreeMB << 20},
		Secrets: secrets, Live: live, Stop: func() { stop(errStopping) },
	})
	harness := n.options.Harness
	if harness == nil {
		if harness, err = n.newHarness(useCases); err != nil {
			return err
		}
	}
	system := actors.NewSystem()
	defer system.Shutdown()
	executor, executorStopped := actors.StartExecutor(ctx, system, harness, n.log)
	running.Go(executorStopped)

	config := actors.Config{
		System: system, Store: n.state, Committer: n.voter, Errands: useCases, Live: live, Log: n.log,
		Workers:   map[string]actors.Worker{n.id: {Slots: n.config.Slots, Executor: executor}},
		Consumers: []actors.Consumer{conductor.LogConsumer{Log: n.log}},
	}
	leading, nowLeading := context.WithCancel(ctx)
	defer nowLeading()
	running.Go(func() {
		n.voter.Lead(ctx, func(ctx context.Context, term uint64) {
			leader, err := actors.Lead(ctx, config, term)
			if err != nil {
				stop(err)
				return
			}
			useCases.SetLeader(leader)
			defer useCases.SetLeader(nil)
			nowLeading()
			leader.Wait()
		})
	})
	if <-leading.Done(); ctx.Err() == nil {
		stop(n.serve(ctx, listener, useCases))
	}
	if err := context.Cause(ctx); !errors.Is(err, errStopping) {
		return err
	}
	return nil
}
