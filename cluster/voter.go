// Package cluster replicates entries with Raft and says who leads. One node is a cluster of one voter.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	"google.golang.org/protobuf/proto"

	"github.com/reins-dev/reins/contracts/reinsv1"
	"github.com/reins-dev/reins/internal/problem"
	"github.com/reins-dev/reins/persistence"
)

const (
	cachedEntries   = 1024
	keptSnapshots   = 2
	electionTimeout = time.Second
)

// Config is what a voter needs to start.
type Config struct {
	NodeID  string
	DataDir string
	State   *persistence.State
	// SnapshotBytes is the least log that is worth a snapshot.
	SnapshotBytes int64
	// TrailingEntries stay in the log after a snapshot, for followers that lag a little.
	TrailingEntries uint64
	Log             *slog.Logger
}

// Voter is this node's member of the Raft group.
type Voter struct {
	config    Config
	raft      *raft.Raft
	log       *persistence.Log
	snapshots raft.SnapshotStore

	// closed ends the background work.
	closed     context.Context
	markClosed context.CancelFunc
	background sync.WaitGroup
}

// Open starts the voter. A new data folder becomes a cluster of one.
func Open(config Config) (*Voter, error) {
	log, err := persistence.OpenLog(config.DataDir, config.Log)
	if err != nil {
		return nil, err
	}
	v := &Voter{config: config, log: log}
	if err := v.start(); err != nil {
		return nil, errors.Join(err, log.Close())
	}
	v.closed, v.markClosed = context.WithCancel(context.Background())
	v.background.Go(v.snapshotWhenDue)
	return v, nil
}

func (v *Voter) start() (err error) {
	settings := raft.DefaultConfig()
	settings.LocalID = raft.ServerID(v.config.NodeID)
	settings.Logger = hclog.FromStandardLogger(slog.NewLogLogger(v.config.Log.Handler(), slog.LevelError),
		&hclog.LoggerOptions{Name: "raft", Level: hclog.Error})
	settings.HeartbeatTimeout, settings.ElectionTimeout = 2*electionTimeout, 2*electionTimeout
	settings.BatchApplyCh, settings.MaxAppendEntries = true, 512
	settings.SnapshotThreshold = 1 << 62 // snapshotWhenDue goes by size, not by count
	settings.TrailingLogs = v.config.TrailingEntries

	if v.snapshots, err = raft.NewFileSnapshotStoreWithLogger(v.config.DataDir, keptSnapshots, settings.Logger); err != nil {
		return err
	}
	newest, err := v.newestSnapshot()
	if err != nil {
		return err
	}
	first, _ := v.log.FirstIndex()
	last, _ := v.log.LastIndex()
	applied := v.config.State.Head().AppliedIndex
	if applied > max(last, newest.Index) || first > newest.Index+1 {
		return fmt.Errorf("%s is incomplete: the state is at entry %d, the snapshot at %d, and the log holds %d to %d; restore the whole folder from a backup",
			v.config.DataDir, applied, newest.Index, first, last)
	}
	// A state that is behind the snapshot was lost, or a crash came between saving the snapshot and restoring it.
	settings.NoSnapshotRestoreOnStart = applied >= newest.Index

	address, transport := raft.NewInmemTransport(raft.ServerAddress(v.config.NodeID))
	if last == 0 && newest.Index == 0 {
		if err := v.bootstrap(raft.Server{ID: settings.LocalID, Address: address}); err != nil {
			return err
		}
	}
	cache, err := raft.NewLogCache(cachedEntries, v.log)
	if err != nil {
		return err
	}
	if v.raft, err = raft.NewRaft(settings, v.config.State, cache, v.log, v.snapshots, transport); err != nil {
		return err
	}
	// Lowering the timeouts makes a follower look for a leader at once, so a lone voter does not wait to elect itself.
	timeouts := v.raft.ReloadableConfig()
	timeouts.HeartbeatTimeout, timeouts.ElectionTimeout = electionTimeout, electionTimeout
	return v.raft.ReloadConfig(timeouts)
}

// bootstrap does what raft.BootstrapCluster does, in an order that can be repeated: that function refuses to run
// again after a crash between its two writes, and the node could then never start.
func (v *Voter) bootstrap(self raft.Server) error {
	if err := v.log.SetUint64([]byte("CurrentTerm"), 1); err != nil {
		return err
	}
	members := raft.EncodeConfiguration(raft.Configuration{Servers: []raft.Server{self}})
	return v.log.StoreLog(&raft.Log{Index: 1, Term: 1, Type: raft.LogConfiguration, Data: members})
}

// Commit returns nil once the entry is synced on a majority and applied here. After a problem.Unavailable the
// entry may or may not be committed; after any other error it is not.
func (v *Voter) Commit(entry *reinsv1.Entry) error {
	data, err := proto.Marshal(entry)
	if err != nil {
		return err
	}
	if len(data) > persistence.MaxEntryBytes {
		return problem.Invalid.Errorf("the change takes %d bytes, and one commit holds at most %d", len(data), persistence.MaxEntryBytes)
	}
	future := v.raft.Apply(data, 0)
	if err := future.Error(); err != nil {
		return problem.Unavailable.Errorf("this node cannot commit now (%w); try again", err)
	}
	refusal, _ := future.Response().(error)
	return refusal
}

// Lead calls lead each time this voter becomes the leader and has applied every earlier entry. The context that
// lead gets ends with that term, and lead must then return. Lead returns when ctx ends.
func (v *Voter) Lead(ctx context.Context, lead func(ctx context.Context, term uint64)) {
	var leading sync.WaitGroup
	for elected := false; ctx.Err() == nil; {
		termCtx, endTerm := context.WithCancel(ctx)
		if term := v.raft.CurrentTerm(); elected && v.raft.Barrier(0).Error() == nil {
			leading.Go(func() { lead(termCtx, term) })
		}
		select {
		case elected = <-v.raft.LeaderCh():
		case <-ctx.Done():
		}
		endTerm()
		leading.Wait()
	}
}

// Close stops the voter. Let every Commit return first: Raft may never answer one that it has queued.
func (v *Voter) Close() error {
	v.markClosed()
	v.background.Wait()
	return errors.Join(v.raft.Shutdown().Error(), v.log.Close())
}
