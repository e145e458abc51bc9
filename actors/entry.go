package actors

import (
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/reins-dev/reins/actors/lifecycle"
	"github.com/reins-dev/reins/contracts"
	"github.com/reins-dev/reins/contracts/reinsv1"
	"github.com/reins-dev/reins/internal/digest"
)

// entryOf encodes a step. No event that breaks its schema is ever committed.
func entryOf(step *lifecycle.Step) (*reinsv1.Entry, error) {
	task := step.Task
	record := &reinsv1.TaskRecord{Id: task.Id, Version: task.Version, Project: task.Project, State: task.State, Settled: task.Settled()}
	if task.WakeAt != nil {
		record.WakeUnixMilli = task.WakeAt.AsTime().UnixMilli() + 1 // rounded up, so it is due when it fires
	}
	var err error
	if record.Task, err = task.MarshalVT(); err != nil {
		return nil, err
	}
	entry := &reinsv1.Entry{Task: record, Events: make([][]byte, len(step.Events))}
	for i, event := range step.Events {
		if err := contracts.Validate(event); err != nil {
			return nil, fmt.Errorf("event %s breaks its schema: %s", event.Type, err.Error())
		}
		if entry.Events[i], err = event.MarshalVT(); err != nil {
			return nil, err
		}
	}
	return entry, nil
}

// BlobOf encodes a message as a small blob, which is committed with the entry that names it.
func BlobOf(message proto.Message) (*reinsv1.Blob, error) {
	data, err := contracts.Encode(message)
	return &reinsv1.Blob{Digest: digest.Of(data), Data: data}, err
}
