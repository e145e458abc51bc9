package cluster

import (
	"errors"

	"github.com/hashicorp/raft"
	"google.golang.org/protobuf/proto"

	"github.com/reins-dev/reins/contracts/reinsv1"
	"github.com/reins-dev/reins/internal/problem"
)

// Recover makes a stopped voter the only voter of its cluster, after a majority is lost for good. It keeps every
// entry that this node has, committed or not, and removes the other voters so that none can come back.
func Recover(settings Settings, config Config) error {
	directory, err := openDirectory(settings.DataDir)
	if err != nil {
		return err
	}
	v := &Voter{self: &Self{ID: settings.NodeID, settings: settings, directory: directory}, config: config, state: config.State}
	if err := v.openStores(); err != nil {
		return err
	}
	err = v.recover()
	if err == nil {
		err = directory.learn(v.state.Members())
	}
	return errors.Join(err, v.log.Close())
}

func (v *Voter) recover() error {
	if v.self.Removed(v.self.ID) {
		return problem.Invalid.Errorf("this node was removed from its cluster: recover from a voter that was not")
	}
	newest, err := v.newestSnapshot()
	if err != nil {
		return err
	}
	last := raft.Log{Index: newest.Index, Term: newest.Term}
	if index, _ := v.log.LastIndex(); index > last.Index {
		if err := v.log.GetLog(index, &last); err != nil {
			return err
		}
	}
	if last.Index == 0 {
		return problem.Invalid.Errorf("this node never caught up with its cluster: recover from a voter that did")
	}
	data, err := proto.Marshal(&reinsv1.Entry{SoleVoter: v.self.ID})
	if err != nil {
		return err
	}
	if err := v.log.StoreLog(&raft.Log{Index: last.Index + 1, Term: last.Term, Data: data}); err != nil {
		return err
	}
	_, unused := raft.NewInmemTransport("")
	return raft.RecoverCluster(v.raftSettings(), v.state, v.log, v.log, v.snapshots, unused, v.alone())
}
