//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/reins-dev/reins/contracts/reinsv1"
	"github.com/reins-dev/reins/internal/text"
)

// machine is an address, a disk, a clock and the node that runs there. Only the machine lane starts and stops it.
type machine struct {
	t        *trial
	name, ip string
	voter    bool
	disk     disk
	node     atomic.Pointer[node]

	id string
	// invitation is set while the node joins.
	invitation string
	// excuse is a fault under way that may end the node, and damaged says that one may have left damage behind.
	excuse  string
	damaged bool
}

// node is one life of `reins serve`.
type node struct {
	cmd     *exec.Cmd
	logFrom int64
	ended   chan struct{}
	// told is the signal with which the suite ended it.
	told        syscall.Signal
	sawFullDisk bool
}

func (n *node) alive() bool {
	if n == nil {
		return false
	}
	select {
	case <-n.ended:
		return false
	default:
		return true
	}
}

func newMachine(t *trial, i int) (*machine, error) {
	m := &machine{t: t, name: fmt.Sprintf("m%d", i+1), ip: fmt.Sprintf("127.0.0.%d", 11+i), voter: i < voterCount}
	m.disk = disk(t.path("disks", m.name))
	return m, errors.Join(m.disk.format(), m.disk.mount(), os.Mkdir(m.faultPoints(), 0o700), m.setClock(0))
}

func (m *machine) String() string      { return m.name }
func (m *machine) address() string     { return m.ip + ":7411" }
func (m *machine) data() string        { return m.disk.path("data") }
func (m *machine) faultPoints() string { return string(m.disk) + ".faults" }
func (m *machine) logPath() string     { return m.t.path(m.name + ".log") }

func (m *machine) start() error {
	log, err := os.OpenFile(m.logPath(), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	fmt.Fprintln(log, "=== started at", time.Now().Format(time.StampMilli))
	n := &node{ended: make(chan struct{})}
	if n.logFrom, err = log.Seek(0, io.SeekEnd); err != nil {
		return err
	}
	n.cmd = exec.Command(m.t.Binary, "serve", "--data", m.data(), "--config", m.t.path("config.yaml"), "--listen", m.address(), "--cluster-listen", m.ip+":7412")
	n.cmd.Dir, n.cmd.Stdout, n.cmd.Stderr = string(m.disk), log, log
	n.cmd.Env = []string{
		"PATH=/usr/local/bin:/usr/bin:/bin", "HOME=" + string(m.disk), "TMPDIR=" + string(m.disk),
		"REINS_JOIN=" + m.invitation, "REINS_FAULTS=" + m.faultPoints(), clockVariable + "=" + m.clockPath(),
	}
	if err := n.cmd.Start(); err != nil {
		return err
	}
	go func() {
		_ = n.cmd.Wait() // examine reads the status
		close(n.ended)
	}()
	m.node.Store(n)
	return nil
}

// stop signals the node and waits for its end. It reports whether there was a node to stop.
func (m *machine) stop(signal syscall.Signal) bool {
	n := m.node.Load()
	if !n.alive() {
		return false
	}
	n.told = signal
	_ = n.cmd.Process.Signal(signal) // it fails only if the node has just ended
	select {
	case <-n.ended:
	case <-m.t.ctx.Done():
	case <-time.After(patience / 3):
		m.t.violate(checkExit, "%s did not stop; its log has the stacks", m)
		n.told = syscall.SIGQUIT
		_ = n.cmd.Process.Signal(n.told)
		<-n.ended
	}
	return true
}

// halt ends every process of the machine, and unmounts its disk.
func (m *machine) halt() bool {
	m.stop(syscall.SIGKILL)
	return m.t.eventually(checkSuite, "unmounting "+m.name, func() error {
		m.disk.killAll()
		return m.disk.unmount()
	})
}

var (
	crashWords  = regexp.MustCompile(`(?m)^(panic|fatal error): .*`)
	spaceWords  = regexp.MustCompile(`signal SIGBUS|no space left`)
	damageWords = regexp.MustCompile(`(?i)damaged|checksum|corrupt|CRC`)
)

// examine judges the end of the last node, once. It returns what the node said, if it ended by itself.
func (m *machine) examine() (lastWords string) {
	n := m.node.Load()
	if n == nil || n.alive() {
		return ""
	}
	m.node.Store(nil)
	all, err := os.ReadFile(m.logPath())
	if !m.t.must(err) {
		return ""
	}
	said, status := strings.TrimSpace(string(all[n.logFrom:])), n.cmd.ProcessState
	crash := crashWords.FindString(said)
	if crash == "" && (n.told == syscall.SIGQUIT || n.told != 0 && (status.Success() || status.Sys().(syscall.WaitStatus).Signal() == n.told)) {
		return ""
	}
	if lastWords = crash; crash == "" {
		lastWords = said[strings.LastIndexByte(said, '\n')+1:]
	}
	lastWords = status.String() + ": " + text.Head(lastWords, 1000)
	m.t.log.Printf("%s ended by itself: %s", m, lastWords)
	switch {
	case m.excuse != "", m.damaged && damageWords.MatchString(lastWords), n.sawFullDisk && spaceWords.MatchString(said):
	case m.invitation != "" && crash == "": // a join gives up while the other lane keeps it from the voters
	default:
		m.t.violate(checkExit, "no fault explains the end of %s: %s", m, lastWords)
	}
	return lastWords
}

// ensureUp starts the node if it does not run, with the cure that its last words name, and waits until it answers.
func (m *machine) ensureUp() bool {
	const startsBeforeReplacing = 3
	starts, lost := 0, false
	up := m.t.eventually(checkProgress, "the start of "+m.name, func() error {
		if m.node.Load().alive() {
			_, err := m.health()
			return err
		}
		said := m.examine()
		switch {
		case m.invitation != "":
		case strings.Contains(said, "`reins cluster remove`") || starts >= startsBeforeReplacing && m.id != "":
			lost = true
			return nil
		case strings.Contains(said, "move it away"):
			m.t.must(os.RemoveAll(m.disk.path("data", "state")))
		}
		starts++
		return errors.Join(m.start(), errors.New("it does not answer: "+said))
	})
	return up && (!lost || m.replace())
}

// health returns the time on the node's clock, whatever it says of its health.
func (m *machine) health() (time.Time, error) {
	ctx, cancel := context.WithTimeout(m.t.ctx, time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+m.address()+"/healthz", nil)
	if err != nil {
		return time.Time{}, err
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return time.Time{}, err
	}
	defer response.Body.Close()
	return http.ParseTime(response.Header.Get("Date"))
}

// replace removes the node from the cluster, and joins a new one from an empty disk.
func (m *machine) replace() bool {
	m.t.log.Printf("replacing %s (%s)", m, m.id)
	m.excuse = "removed"
	removed := m.t.eventually(checkProgress, "the removal of "+m.name, func() error {
		_, err := call(m.t.ctx, m.t.admin.RemoveNode, &reinsv1.RemoveNodeRequest{NodeId: m.id})
		return err
	})
	if !removed || !m.halt() {
		return false
	}
	m.examine()
	m.id, m.excuse, m.damaged = "", "", false
	return m.t.must(errors.Join(m.disk.format(), m.disk.mount())) && m.join() && m.awaitMember()
}

func (m *machine) join() bool {
	defer func() { m.invitation = "" }()
	return m.t.eventually(checkProgress, "an invitation for "+m.name, func() error {
		invited, err := call(m.t.ctx, m.t.admin.InviteNode, &reinsv1.InviteNodeRequest{Worker: !m.voter})
		m.invitation = invited.GetToken()
		return err
	}) && m.ensureUp()
}

// awaitMember waits until the leader counts the node as a full member that is in touch.
func (m *machine) awaitMember() bool {
	return m.t.eventually(checkProgress, "full membership of "+m.name, func() error {
		nodes, err := m.t.nodes(false)
		if found := nodes[m.address()]; found.GetState() == reinsv1.NodeAlive {
			m.id = found.Id
			return nil
		}
		return errors.Join(err, fmt.Errorf("it is %q", nodes[m.address()].GetState()))
	})
}
