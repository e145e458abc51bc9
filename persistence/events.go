package persistence

import (
	"fmt"
	"slices"

	"github.com/reins-dev/reins/contracts/reinsv1"
)

// Changed returns a channel that is closed by the next commit. Take it before reading, and nothing is missed.
func (s *State) Changed() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.changed == nil {
		s.changed = make(chan struct{})
	}
	return s.changed
}

func (s *State) announce() {
	if s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
}

// Events returns up to limit events that follow a sequence number, in order and with no gap.
func (s *State) Events(after uint64, limit int) ([]*reinsv1.Event, error) {
	var encoded [][]byte
	s.mu.RLock()
	last := s.head.LastSequence
	inMemory := after >= last || after >= s.recentFrom && last-after <= recentEvents
	if inMemory {
		for n := after; n < last && len(encoded) < limit; n++ {
			encoded = append(encoded, s.recent[(n+1)%recentEvents])
		}
	}
	s.mu.RUnlock()
	if !inMemory {
		err := s.scan(span{prefix: eventPrefix, from: numbered(eventPrefix, after+1)}, func(_, value []byte) (bool, error) {
			batch := &reinsv1.EventBatch{}
			if err := batch.UnmarshalVT(value); err != nil {
				return false, err
			}
			wanted := min(uint64(len(batch.Events)), batch.LastSequence-after)
			encoded = append(encoded, batch.Events[len(batch.Events)-int(wanted):]...)
			return len(encoded) < limit, nil
		})
		if err != nil {
			return nil, err
		}
	}
	return decodeEvents(after, encoded[:min(limit, len(encoded))])
}

// Timeline returns every event of a task, oldest first.
func (s *State) Timeline(taskID string) ([]*reinsv1.Event, error) {
	record, err := find[reinsv1.TaskRecord](s, taskPrefix+taskID)
	if err != nil {
		return nil, err
	}
	var batches [][]*reinsv1.Event
	for sequence := record.GetLastSequence(); sequence != 0; {
		batch, err := find[reinsv1.EventBatch](s, numbered(eventPrefix, sequence))
		if err != nil {
			return nil, err
		}
		if batch == nil {
			return nil, fmt.Errorf("event %d of task %s is missing", sequence, taskID)
		}
		events, err := decodeEvents(sequence-uint64(len(batch.Events)), batch.Events)
		if err != nil {
			return nil, err
		}
		batches, sequence = append(batches, events), batch.Previous
	}
	slices.Reverse(batches)
	return slices.Concat(batches...), nil
}

func decodeEvents(after uint64, encoded [][]byte) ([]*reinsv1.Event, error) {
	events := make([]*reinsv1.Event, len(encoded))
	for i, data := range encoded {
		events[i] = &reinsv1.Event{}
		if err := events[i].UnmarshalVT(data); err != nil {
			return nil, err
		}
		events[i].Sequence = after + 1 + uint64(i)
	}
	return events, nil
}
