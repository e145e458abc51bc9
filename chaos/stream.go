//go:build linux

package main

import (
	"fmt"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/gorilla/websocket"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/reins-dev/reins/contracts/reinsv1"
)

// stream reads the events from one voter after another. It uses a bare websocket, since the client would hide a repeat.
type stream struct {
	t *trial

	mu     sync.Mutex
	events []*reinsv1.Event
	// ended is when each run was first known to be over.
	ended map[string]time.Duration
}

func watchStream(t *trial) *stream {
	const stay, reread = 2 * time.Second, 50
	s := &stream{t: t, ended: map[string]time.Duration{}}
	go func() {
		for r := t.random(-1); t.ctx.Err() == nil; t.sleep(pollInterval) {
			_ = s.read(pick(r, t.voters()...), uint64(max(len(s.all())-reread, 0)), ^uint64(0), stay) // the voter may be down
		}
	}()
	return s
}

// read takes a voter's events after one sequence number, up to another.
func (s *stream) read(from *machine, after, last uint64, limit time.Duration) error {
	dialer := websocket.Dialer{HandshakeTimeout: time.Second}
	conn, response, err := dialer.Dial(fmt.Sprintf("ws://%s/v1/events?after=%d", from.address(), after), http.Header{"Authorization": {"Bearer " + s.t.token}})
	if err != nil {
		return err
	}
	defer response.Body.Close()
	defer conn.Close()
	if err := conn.SetReadDeadline(time.Now().Add(limit)); err != nil {
		return err
	}
	for ; after < last; after++ {
		_, data, err := conn.ReadMessage()
		if err != nil {
			return fmt.Errorf("after event %d: %w", after, err)
		}
		event := &reinsv1.Event{}
		if err := protojson.Unmarshal(data, event); err != nil || event.Sequence != after+1 {
			s.t.violate(checkEvents, "after event %d, %s sent %s", after, from, data)
			return err
		}
		s.take(from, event)
	}
	return nil
}

func (s *stream) take(from *machine, event *reinsv1.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if event.Sequence <= uint64(len(s.events)) {
		if known := s.events[event.Sequence-1]; !proto.Equal(known, event) {
			s.t.violate(checkEvents, "%s rewrote {%v} as {%v}", from, known, event)
		}
		return
	}
	if s.events = append(s.events, event); endsRun(event) {
		s.ended[event.RunId] = now()
	}
}

func endsRun(event *reinsv1.Event) bool {
	return event.Type == "agent.run.succeeded" || event.Type == "agent.run.failed" || event.Type == "agent.run.canceled"
}

func (s *stream) all() []*reinsv1.Event {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.events
}

func (s *stream) endOf(run string) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ended[run]
}

func (s *stream) save(path string) error {
	var lines []byte
	for _, event := range s.all() {
		lines = fmt.Appendln(lines, protojson.MarshalOptions{}.Format(event))
	}
	return os.WriteFile(path, lines, 0o600)
}
