package reinstest

import (
	"os"
	"path/filepath"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/reins-dev/reins/contracts/reinsv1"
)

// JSON runs a verb with --json, which has to succeed, and decodes its document.
func (u User) JSON(into proto.Message, args ...string) {
	u.t.Helper()
	require.NoError(u.t, protojson.Unmarshal([]byte(u.Must(append(args, "--json")...)), into))
}

// Task runs a verb with --json, and returns the task that it prints.
func (u User) Task(args ...string) *reinsv1.Task {
	u.t.Helper()
	return u.Begin(append(args, "--json")...).Task()
}

// Reaches is Task, and requires the task to be in a state.
func (u User) Reaches(state reinsv1.Task_State, args ...string) *reinsv1.Task {
	u.t.Helper()
	return u.Begin(append(args, "--json")...).Reaches(state)
}

// Task waits for a verb that was begun with --json, and returns the task that it prints, checked against the schema.
func (c *Command) Task() *reinsv1.Task {
	c.t.Helper()
	result, task := c.Wait(), &reinsv1.Task{}
	require.True(c.t, gjson.Get(result.Stdout, "id").Exists(), "%s printed no task:\n%s%s", c.cmd, result.Stdout, result.Stderr)
	Decode(c.t, "task", result.Stdout, task)
	return task
}

// Reaches is Task, and requires the task to be in a state.
func (c *Command) Reaches(state reinsv1.Task_State) *reinsv1.Task {
	c.t.Helper()
	task := c.Task()
	require.Equal(c.t, state.String(), task.State.String(), "after %s: %s", c.cmd, task.Status)
	return task
}

// Show returns a task as it is now.
func (u User) Show(id string) *reinsv1.Task {
	u.t.Helper()
	return u.Task("task", "show", id)
}

// AwaitState returns a task once it is in a state, which must be one that it stays in.
func (u User) AwaitState(id string, state reinsv1.Task_State) (task *reinsv1.Task) {
	u.t.Helper()
	Await(u.t, id+" to be "+state.String(), func() bool {
		task = u.Show(id)
		require.True(u.t, task.State == state || !task.State.Ended(), "%s ended as %s, not %s: %s", id, task.State, state, task.Status)
		return task.State == state
	})
	return task
}

// Tasks returns the newest tasks.
func (u User) Tasks() []*reinsv1.Task {
	u.t.Helper()
	list := &reinsv1.ListTasksResponse{}
	u.JSON(list, "task", "list")
	return list.Tasks
}

// Timeline is a task's events, oldest first.
type Timeline []*reinsv1.Event

// Timeline returns a task's events, checked against the schema.
func (u User) Timeline(id string) (timeline Timeline) {
	u.t.Helper()
	for _, document := range gjson.Get(u.Must("task", "show", id, "--timeline", "--json"), "timeline").Array() {
		event := &reinsv1.Event{}
		Decode(u.t, "event", document.Raw, event)
		timeline = append(timeline, event)
	}
	return timeline
}

// Types returns the type of each event.
func (l Timeline) Types() (types []string) {
	for _, event := range l {
		types = append(types, event.Type)
	}
	return types
}

// Of returns the events of one type.
func (l Timeline) Of(eventType string) (events Timeline) {
	for _, event := range l {
		if event.Type == eventType {
			events = append(events, event)
		}
	}
	return events
}

// Evidence exports a run's evidence, and returns each file's content by its name.
func (u User) Evidence(runID string) map[string]string {
	u.t.Helper()
	dir := u.t.TempDir()
	u.Must("evidence", "export", runID, dir)
	entries, err := os.ReadDir(dir)
	require.NoError(u.t, err)
	files := map[string]string{}
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		require.NoError(u.t, err)
		files[entry.Name()] = string(data)
	}
	return files
}
