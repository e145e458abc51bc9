//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"connectrpc.com/connect"

	"github.com/reins-dev/reins/contracts/reinsv1"
	"github.com/reins-dev/reins/wire/client"
)

const (
	userCount = 4
	// activeTasks is how many tasks the users share, so that their commands race.
	activeTasks = 4
	// Each command to a task takes a person of its own. The load leaves the last of them for ending the task.
	personCount, peopleForLoad = 32, 16
	maxTries                   = 8
)

// load is the people who use the cluster meanwhile.
type load struct {
	t       *trial
	history history
	// clients has a client for each person and voter, which sends each request once.
	clients [personCount][voterCount]*client.Client

	mu        sync.Mutex
	submitted int
	active    []string
	tasks     map[string]*known
}

type known struct {
	title  string
	people int
}

func person(number int) string { return fmt.Sprintf("reviewer-%d", number) }

func newLoad(t *trial) (*load, error) {
	l := &load{t: t, tasks: map[string]*known{}}
	for number := range l.clients {
		created, err := call(t.ctx, t.admin.CreateToken, &reinsv1.CreateTokenRequest{Principal: person(number)})
		if err != nil {
			return nil, err
		}
		for i, m := range t.voters() {
			l.clients[number][i] = client.New(m.address(), created.Token, client.WithPatience(0))
		}
	}
	return l, nil
}

func (l *load) start() (stop func()) {
	var users sync.WaitGroup
	var stopped atomic.Bool
	for user := range userCount {
		users.Go(func() {
			for r := l.t.random(-2 - user); !stopped.Load() && l.t.ctx.Err() == nil; l.t.sleep(between(r, 0, 300*time.Millisecond)) {
				l.act(r, user == 0)
			}
		})
	}
	return func() {
		stopped.Store(true)
		users.Wait()
	}
}

// likely is what people do with a task in each state. Now and then they try anything.
var likely = map[reinsv1.Task_State][]string{
	reinsv1.Task_PENDING:       {verbClaim, verbClaim, verbClaim, verbCancel},
	reinsv1.Task_WAITING_HUMAN: {verbApprove, verbApprove, verbApprove, verbApprove, verbReject, verbRevise},
	reinsv1.Task_DONE:          {verbRevise, "", "", "", ""},
	reinsv1.Task_FAILED:        {verbRetry, ""},
	reinsv1.Task_REJECTED:      {verbRevise, "", ""},
	reinsv1.Task_CANCELED:      {verbRetry, ""},
	reinsv1.Task_WAITING_TOOL:  {verbRetry, verbRead, verbRead, verbRead, ""},
}

func (l *load) act(r *rand.Rand, submits bool) {
	l.mu.Lock()
	active := slices.Clone(l.active)
	l.mu.Unlock()
	if submits && len(active) < activeTasks {
		if id := l.submit(r, pick(r, 1, 2, 2, 4, 4, 8, 8, 20), r.IntN(4) == 0); id != "" {
			l.adopt(id)
		}
		return
	}
	if len(active) == 0 {
		return
	}
	task, verb := l.read(r, pick(r, active...)), verbRead
	if task == nil {
		return
	}
	if r.IntN(16) == 0 {
		verb = pick(r, verbClaim, verbCancel, verbRetry, verbApprove, verbReject, verbRevise)
	} else if choices := likely[task.State]; choices != nil {
		verb = pick(r, choices...)
	}
	if verb == "" || verb != verbRead && !l.command(r, task, verb, peopleForLoad) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.active = slices.DeleteFunc(l.active, func(id string) bool { return id == task.Id })
	}
}

// adopt hands a task to the users.
func (l *load) adopt(id string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.active = append(l.active, id)
}

// know returns what the load keeps of a task. Person 0 submitted it.
func (l *load) know(task *reinsv1.Task) *known {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.tasks[task.Id] == nil {
		l.tasks[task.Id] = &known{title: task.Title, people: 1}
	}
	return l.tasks[task.Id]
}

// submit returns the task's ID, if it was acknowledged.
func (l *load) submit(r *rand.Rand, ticks int, hold bool) string {
	l.mu.Lock()
	l.submitted++
	title := fmt.Sprintf("%d ticks for job %d", ticks, l.submitted)
	l.mu.Unlock()
	task := l.send(r, operation{Title: title, Verb: verbSubmit}, 0, func(c *client.Client) (*reinsv1.TaskResponse, error) {
		return call(l.t.ctx, c.SubmitTask, &reinsv1.SubmitTaskRequest{Project: project, Text: title, Key: title, Hold: hold})
	})
	if task != nil {
		l.know(task)
	}
	return task.GetId()
}

// read returns nil if the voter that it asks cannot say.
func (l *load) read(r *rand.Rand, id string) *reinsv1.Task {
	began := now()
	response, err := call(l.t.ctx, l.clients[0][r.IntN(voterCount)].GetTask, &reinsv1.GetTaskRequest{TaskId: id})
	if connect.CodeOf(err) == connect.CodeNotFound {
		l.t.violate(checkDurability, "the acknowledged task %s is gone", id)
	}
	task := response.GetTask()
	if task != nil {
		l.history.add(operation{Title: task.Title, Verb: verbRead, Outcome: acknowledged, Call: began, Return: now(), Version: task.Version, State: task.State})
	}
	return task
}

func (l *load) cancel(r *rand.Rand, id string) {
	l.command(r, &reinsv1.Task{Id: id}, verbCancel, peopleForLoad)
}

// command acts on a task as it was last seen. It reports false if the task has used up its people.
func (l *load) command(r *rand.Rand, task *reinsv1.Task, verb string, people int) bool {
	kept := l.know(task)
	l.mu.Lock()
	who := kept.people
	if who < people {
		kept.people++
	}
	l.mu.Unlock()
	if who >= people {
		return false
	}
	ctx, id, op := l.t.ctx, task.Id, operation{Title: kept.title, Verb: verb}
	if verb == verbApprove {
		op.Tree = task.LastRun().GetTree()
	}
	l.send(r, op, who, func(c *client.Client) (*reinsv1.TaskResponse, error) {
		switch verb {
		case verbClaim:
			return call(ctx, c.ClaimTask, &reinsv1.ClaimTaskRequest{TaskId: id, Key: id})
		case verbCancel:
			return call(ctx, c.CancelTask, &reinsv1.CancelTaskRequest{TaskId: id, Key: id})
		case verbRetry:
			return call(ctx, c.RetryTask, &reinsv1.RetryTaskRequest{TaskId: id, Key: id})
		default:
			return call(ctx, c.DecideTask, &reinsv1.DecideTaskRequest{TaskId: id, Key: id, Decision: verb, Comment: "by " + person(who), Tree: op.Tree})
		}
	})
	return true
}

var refusingState = regexp.MustCompile(`while it is ([A-Z_]+)`)

// send repeats a command with its key, at random voters, and records what its caller can know.
func (l *load) send(r *rand.Rand, op operation, who int, request func(*client.Client) (*reinsv1.TaskResponse, error)) *reinsv1.Task {
	op.Principal, op.Outcome, op.Call = person(who), unknown, now()
	defer func() { l.history.add(op) }()
	for try := range 1 + r.IntN(maxTries) {
		c := l.clients[who][r.IntN(voterCount)]
		response, err := request(c)
		c.Close()
		if op.Return = now(); err == nil {
			op.Outcome, op.Version, op.State = acknowledged, response.Task.Version, response.Task.State
			return response.Task
		}
		if op.Error = err.Error(); connect.CodeOf(err) == connect.CodeFailedPrecondition {
			if try == 0 { // or an earlier try may still be on its way
				op.Outcome = refused
			}
			if said := refusingState.FindStringSubmatch(op.Error); said != nil {
				op.State = reinsv1.Task_State(reinsv1.Task_State_value[said[1]])
			}
			return nil
		}
		l.t.sleep(3 * pollInterval)
	}
	return nil
}
