package main

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/reins-dev/reins/contracts/reinsv1"
)

const asExample = "REINS_TEST_AS_EXAMPLE"

// TestMain lets the example run as a process of its own.
func TestMain(m *testing.M) {
	if os.Getenv(asExample) != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

func (n *running) example(role pb.Token_Role) *exec.Cmd {
	_, dir := n.certify(role)
	ctx, cancel := context.WithTimeout(n.t.Context(), 2*patience)
	n.t.Cleanup(cancel)
	command := exec.CommandContext(ctx, must(os.Executable()), "-node", n.actors, "-cert", dir, "-project", "p", "work")
	command.Env = []string{asExample + "=1"}
	return command
}

func TestTheExampleApprovesOnlyWhenToldAndAllowed(t *testing.T) {
	n := start(t, 2).follower() // so each command is also forwarded
	for _, c := range []struct {
		role        pb.Token_Role
		answer, say string
		exit        int
		state       pb.Task_State
	}{
		{pb.Token_REVIEWER, "y", "task.done", 0, pb.Task_DONE},
		{pb.Token_REVIEWER, "", "left for review", 0, pb.Task_WAITING_HUMAN},
		{pb.Token_SUBMITTER, "y", "permission_denied", 1, pb.Task_WAITING_HUMAN},
	} {
		command := n.example(c.role)
		command.Stdin = strings.NewReader(c.answer)
		output, err := command.CombinedOutput()
		require.Equal(t, c.exit, command.ProcessState.ExitCode(), "%v: %s", err, output)
		require.Contains(t, string(output), "agent.run.succeeded")
		require.Contains(t, string(output), c.say)
		require.Equal(t, c.state, n.tasks()[0].State)
	}
}

func TestTheExampleSeesEachEventOnceAcrossARestart(t *testing.T) {
	n := start(t, 2)
	command := n.example(pb.Token_REVIEWER)
	answer, lines := must(command.StdinPipe()), bufio.NewScanner(must(command.StdoutPipe()))
	require.NoError(t, command.Start())
	var seen []string
	for lines.Scan() {
		switch words := strings.Fields(lines.Text()); words[0] {
		case "submitted":
		case "Approve":
			n.stop()
			n.serve()
			must(answer.Write([]byte("y\n")))
		default:
			seen = append(seen, words[1])
		}
	}
	require.NoError(t, command.Wait())
	var stored []string
	for _, event := range call(n.admin.GetTimeline, &pb.GetTimelineRequest{TaskId: n.tasks()[0].Id}).Events {
		stored = append(stored, event.Type)
	}
	require.Equal(t, stored, seen)
}
