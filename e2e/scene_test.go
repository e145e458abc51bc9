// Package e2e checks the promises of Reins through the built binary, with real git and real sandboxes.
// The model is always a script. Tests with the integration tag add Claude Code and the forges.
package e2e

import (
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reins-dev/reins/contracts/reinsv1"
	"github.com/reins-dev/reins/internal/gittest"
	"github.com/reins-dev/reins/internal/modeltest"
	"github.com/reins-dev/reins/internal/reinstest"
)

func TestMain(m *testing.M) { os.Exit(reinstest.Main(m)) }

const (
	pending      = reinsv1.Task_PENDING
	ready        = reinsv1.Task_READY
	claimed      = reinsv1.Task_CLAIMED
	executing    = reinsv1.Task_EXECUTING
	waitingHuman = reinsv1.Task_WAITING_HUMAN
	delivering   = reinsv1.Task_DELIVERING
	waitingTool  = reinsv1.Task_WAITING_TOOL
	blocked      = reinsv1.Task_BLOCKED
	done         = reinsv1.Task_DONE
	failed       = reinsv1.Task_FAILED
	rejected     = reinsv1.Task_REJECTED
	canceled     = reinsv1.Task_CANCELED
)

// Every scene's repository has an answer.txt that says "wrong", and a validator that wants it to say "right".
const (
	job      = "Put the answer right"
	fix      = "echo right > answer.txt"
	toBranch = "delivery: branch\n"

	baseSettings = `agent: scripted
agents:
  scripted: {adapter: command, run: "%s claude-sonnet-4-5", model_api: anthropic}
  unmetered: {adapter: command, run: "echo right > answer.txt"}
  claude-code: {adapter: claude-code, model: claude-sonnet-4-5}
validators:
  - {name: test, run: sh test.sh}
`
	validator = `grep -qx right answer.txt || { echo "FAIL: the answer is $(cat answer.txt)"; exit 1; }` + "\n"
)

// scene is the owner of a node, at a shell in a repository, with a scripted model behind the agent.
type scene struct {
	reinstest.User
	t     *testing.T
	node  *reinstest.Node
	repo  *gittest.Repo
	model *modeltest.Server
	// key is the model's real credential.
	key string
}

// start returns a scene whose node serves. settings are added to reins.yaml. The agent's runs follow the plays
// in order, and the last play repeats.
func start(t *testing.T, settings string, plays ...play) *scene {
	t.Helper()
	s := stage(t, settings, script(plays...))
	s.node.Start()
	return s
}

// stage returns a scene whose node has not started.
func stage(t *testing.T, settings string, model modeltest.Options) *scene {
	t.Helper()
	s := &scene{t: t, node: reinstest.NewNode(t), repo: gittest.New(t, nil), key: "key-" + rand.Text()}
	model.Key = s.key
	s.model = modeltest.Start(t, model)
	s.setEnv("ANTHROPIC_BASE_URL="+s.model.URL, "ANTHROPIC_API_KEY="+s.key)
	s.configure(settings)
	s.repo.Commit(gittest.Files{"answer.txt": "wrong\n", "test.sh": validator})
	return s
}

// setEnv sets variables for the user and for the node's next start.
func (s *scene) setEnv(pairs ...string) {
	s.node.Env = append(s.node.Env, pairs...)
	s.User = s.node.User(s.repo.Dir)
}

func (s *scene) configure(settings string) {
	s.t.Helper()
	s.write("reins.yaml", fmt.Sprintf(baseSettings, reinstest.Agent(s.t))+settings)
}

func (s *scene) write(name, content string) {
	s.t.Helper()
	s.repo.Write(gittest.Files{name: content})
}

// submit hands in the job, and does not wait.
func (s *scene) submit(flags ...string) string {
	s.t.Helper()
	return s.Task(append([]string{"run", job, "--detach"}, flags...)...).Id
}

// review takes the job to review.
func (s *scene) review(flags ...string) *reinsv1.Task {
	s.t.Helper()
	return s.Reaches(waitingHuman, append([]string{"run", job}, flags...)...)
}

// as returns a person with a token of their own.
func (s *scene) as(name, role string) reinstest.User {
	s.t.Helper()
	return s.With("REINS_TOKEN=" + strings.TrimSpace(s.Must("token", "create", name, "--role", role)))
}

// branches returns the branches that Reins has added to the repository.
func (s *scene) branches() []string {
	s.t.Helper()
	return strings.Fields(s.repo.Git("for-each-ref", "--format=%(refname:short)", "refs/heads/reins/"))
}

// requireBranch checks that the repository has one branch from Reins: one commit on the base, with the reviewed tree.
func (s *scene) requireBranch(task *reinsv1.Task) {
	s.t.Helper()
	require.Equal(s.t, []string{"reins/" + task.Id}, s.branches())
	requireCommit(s.t, s.repo, task.Delivery.Branch, task)
}

func requireCommit(t *testing.T, repo *gittest.Repo, ref string, task *reinsv1.Task) {
	t.Helper()
	want := []string{task.Delivery.Commit, task.LastRun().Tree, task.BaseCommit}
	require.Equal(t, want, strings.Fields(repo.Git("show", "--no-patch", "--format=%H %T %P", ref)), "the commit, its tree and its parents")
}

// requireEvidence checks that a run that was cut short left sealed evidence, and the line that it had added by then.
func (s *scene) requireEvidence(run *reinsv1.Run, line string) {
	s.t.Helper()
	evidence := s.Evidence(run.Id)
	requireSealed(s.t, run, evidence)
	require.Contains(s.t, evidence["changes.diff"], "\n+"+line+"\n")
	require.Contains(s.t, s.Must("task", "diff", run.Id), "\n+"+line+"\n")
}

// outcomes returns each run's reason if it failed, and otherwise its state.
func outcomes(task *reinsv1.Task) (words []string) {
	for _, run := range task.Runs {
		if run.State == reinsv1.Run_FAILED {
			words = append(words, run.Reason)
		} else {
			words = append(words, strings.ToLower(run.State.String()))
		}
	}
	return words
}

// play is what the model answers in one run, turn by turn. After the last turn it lets the agent end.
type play []modeltest.Turn

// does is a play that runs one command in each turn.
func does(commands ...string) (p play) {
	for _, command := range commands {
		p = append(p, modeltest.Shell(command))
	}
	return p
}

// until keeps the agent waiting for the model's next answer until the gate is closed. It takes one turn.
func (p play) until(gate chan struct{}) play {
	turn := modeltest.Shell("true")
	turn.Hold = gate
	return append(p, turn)
}

// andHangs keeps the agent waiting for ever.
func (p play) andHangs() play { return p.until(make(chan struct{})) }

func script(plays ...play) modeltest.Options {
	var starts atomic.Int32
	return modeltest.Options{Script: func(request modeltest.Request) modeltest.Turn {
		turn := turnOf(request)
		if turn == 0 {
			starts.Add(1)
		}
		if len(plays) > 0 {
			if p := plays[min(int(starts.Load()), len(plays))-1]; turn < len(p) {
				return p[turn]
			}
		}
		return modeltest.Say("That is all.")
	}}
}

// turnOf counts the answers that the conversation has had. An agent that has just started has had none.
func turnOf(request modeltest.Request) int {
	return len(request.Get(`messages.#(role=="assistant")#`).Array())
}

// prompts returns what the agent was told, once for each time that it was started.
func (s *scene) prompts() (prompts []string) {
	for _, request := range s.model.Requests() {
		if turnOf(request) == 0 {
			prompts = append(prompts, request.Get("messages.0.content").String())
		}
	}
	return prompts
}

// printed returns the output of the last command that the scripted agent ran.
func (s *scene) printed() string {
	requests := s.model.Requests()
	return requests[len(requests)-1].Get("messages.@reverse.0.content.0.content").String()
}
