package actors

import (
	"container/list"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/reins-dev/reins/contracts/reinsv1"
)

// scheduler hands out run slots. It stores nothing: a new leader counts them again from the tasks' states.
type scheduler struct {
	leader *Leader
	slots  *slots
}

type wantSlot struct {
	taskID, homeNode string
	node             chan string
}

// freeSlot gives up a task's slot or its place in the queue, if it has either.
type freeSlot struct{ taskID string }

// askForSlot returns the node whose slot the task now holds. After "" the task is queued, and is resumed in its turn.
func (l *Leader) askForSlot(task *reinsv1.Task) string {
	request := wantSlot{task.Id, task.HomeNode, make(chan string, 1)}
	l.System.Root.Send(l.scheduler, request)
	select {
	case node := <-request.node:
		return node
	case <-l.ctx.Done():
		return ""
	}
}

func (s *scheduler) Receive(ctx actor.Context) {
	switch m := ctx.Message().(type) {
	case wantSlot:
		m.node <- s.slots.ask(m.taskID, m.homeNode)
	case freeSlot:
		if next := s.slots.release(m.taskID); next != "" {
			s.leader.tell(next, resume{})
		}
	}
}

// slots serves tasks in the order in which they asked. No task is queued while a node that it may use has a free slot.
type slots struct {
	free map[string]int    // by node; negative after a restart with fewer slots
	held map[string]string // task → node
	// queues is keyed by home node, with "" for tasks that can run anywhere.
	queues map[string]*list.List
	queued map[string]*list.Element
	turns  uint64
}

type place struct {
	taskID, homeNode string
	turn             uint64
}

func newSlots(workers map[string]Worker) *slots {
	s := &slots{free: map[string]int{}, held: map[string]string{}, queues: map[string]*list.List{}, queued: map[string]*list.Element{}}
	for node, worker := range workers {
		s.free[node] = worker.Slots
	}
	return s
}

func (s *slots) hold(taskID, node string) {
	s.held[taskID] = node
	s.free[node]--
}

func (s *slots) ask(taskID, homeNode string) string {
	if node, ok := s.held[taskID]; ok || s.queued[taskID] != nil {
		return node
	}
	best := homeNode
	if best == "" {
		for node, free := range s.free {
			if free > s.free[best] {
				best = node
			}
		}
	}
	if s.free[best] > 0 {
		s.hold(taskID, best)
		return best
	}
	s.turns++
	s.queued[taskID] = s.queue(homeNode).PushBack(place{taskID, homeNode, s.turns})
	return ""
}

func (s *slots) queue(homeNode string) *list.List {
	if s.queues[homeNode] == nil {
		s.queues[homeNode] = list.New()
	}
	return s.queues[homeNode]
}

// release returns the task that gets the slot, if any does.
func (s *slots) release(taskID string) string {
	s.dequeue(taskID)
	node, ok := s.held[taskID]
	if !ok {
		return ""
	}
	delete(s.held, taskID)
	if s.free[node]++; s.free[node] <= 0 {
		return ""
	}
	var next place
	for _, homeNode := range []string{node, ""} {
		if front := s.queue(homeNode).Front(); front != nil && (next.turn == 0 || front.Value.(place).turn < next.turn) {
			next = front.Value.(place)
		}
	}
	if next.taskID != "" {
		s.dequeue(next.taskID)
		s.hold(next.taskID, node)
	}
	return next.taskID
}

func (s *slots) dequeue(taskID string) {
	if element := s.queued[taskID]; element != nil {
		s.queues[element.Value.(place).homeNode].Remove(element)
		delete(s.queued, taskID)
	}
}
