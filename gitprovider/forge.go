package gitprovider

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/reins-dev/reins/contracts/reinsv1"
	"github.com/reins-dev/reins/internal/problem"
	"github.com/reins-dev/reins/internal/text"
)

const maxReplyBytes = 32 << 20

// forgeAPI is what differs between forges. Its errors have their cure already.
type forgeAPI interface {
	// access says whether the repository is archived, and whether the token is known to lack the right to push.
	access(ctx context.Context) (archived, readOnly bool, err error)
	// pulls returns the pull requests of the delivery's branch, in any state.
	pulls(ctx context.Context, d Delivery) ([]pull, error)
	create(ctx context.Context, d Delivery) (pull, error)
	describe(ctx context.Context, number int, body string) error
	close(ctx context.Context, number int) error
}

// forge is a repository on a forge: its git side, and its API.
type forge struct {
	remote
	api forgeAPI
}

// openForge checks the project's settings, and that the repository can take a change.
func openForge(ctx context.Context, repo Repository, kind, target string) (forge, error) {
	if kind != reinsv1.DeliveryGitea && kind != reinsv1.DeliveryGitHub {
		return forge{}, problem.Invalid.Errorf("%q is no way to deliver: set `delivery` in %s to branch, gitea or github", kind, settingsFile)
	}
	if repo.ForgeURL == "" || repo.Credential == "" {
		return forge{}, problem.Invalid.Errorf("delivery to %s needs the project's forge URL and a token: run %s",
			kind, repo.setCommand("--forge-url URL --token-file FILE"))
	}
	if target == "" {
		return forge{}, problem.Invalid.Errorf("a pull request needs a branch to merge into, and the base is not one: " +
			"switch to a branch, or name one with --base")
	}
	address, err := parseForge(repo.ForgeURL)
	if err == nil && repo.ForgeAPI != "" {
		repo.ForgeAPI, err = parseAPI(repo.ForgeAPI)
	}
	if err = errors.Join(err, checkCredential(repo.Credential)); err != nil {
		return forge{}, err
	}
	f := forge{remote: remote{address: address.String() + ".git", repo: repo, authorized: true}}
	if kind == reinsv1.DeliveryGitea {
		f.api, err = newGitea(ctx, f.remote, address)
	} else {
		f.api, err = newGitHub(f.remote, address)
	}
	if err != nil {
		return forge{}, err
	}
	archived, readOnly, err := f.api.access(ctx)
	switch {
	case archived:
		err = f.archived()
	case readOnly:
		err = f.forbidden("its user may only read the repository")
	}
	return f, err
}

// checkTarget refuses a base that the forge's branch lacks: a push would publish it, and nobody reviewed it.
func (f forge) checkTarget(ctx context.Context, m mirror, target, base string) error {
	tip, err := f.tip(ctx, target)
	if err != nil || tip == base {
		return err
	}
	name := text.Line(target)
	if tip == "" {
		return problem.Conflict.Errorf("%s has no branch %s to merge into: push that branch first, or choose another --base", f.address, name)
	}
	if len(tip) == len(base) {
		if err := m.hold(ctx, f.remote, tip); err != nil {
			return err
		}
		if contained, err := m.contains(ctx, tip, base); err != nil || contained {
			return err
		}
	}
	return problem.Conflict.Errorf("the branch %s of %s lacks the base commit %s, so a pull request would publish commits that nobody "+
		"reviewed: push it first, or start from the forge's own branch with --base origin/%s", name, f.address, short(base), name)
}

// apiClient follows no redirect, so the token reaches only the address that the project names.
var apiClient = &http.Client{
	Timeout:       answerTimeout,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	Transport:     boundedTransport{},
}

type boundedTransport struct{}

func (boundedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := http.DefaultTransport.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxReplyBytes)
	}
	return response, err
}

// explainAPI gives a failed API call its cure. The response is nil if there was none.
func (r remote) explainAPI(response *http.Response, err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	cause := r.cause(err.Error())
	if response == nil {
		return r.unreachable(cause)
	}
	switch status := response.StatusCode; {
	case status >= http.StatusInternalServerError, status == http.StatusRequestTimeout:
		return r.unreachable(cause)
	case status < http.StatusMultipleChoices:
		return r.unreachable("its reply was cut short, or is not the forge's: " + cause)
	case status < http.StatusBadRequest:
		return r.moved(response.Status)
	case status == http.StatusUnauthorized:
		return r.badToken(cause)
	case status == http.StatusTooManyRequests, status == http.StatusForbidden && strings.Contains(cause, "rate limit"):
		return r.rateLimited(cause)
	case status == http.StatusForbidden:
		return r.forbidden(cause)
	case status == http.StatusNotFound:
		return r.missing(cause)
	case status == http.StatusLocked:
		return r.archived()
	}
	return problem.Conflict.Errorf("%s refused the request: %s. Correct that on the forge, then retry the task", r.address, cause)
}
