package gitprovider

import (
	"context"

	"github.com/google/go-github/v93/github"

	"github.com/reins-dev/reins/internal/problem"
)

const (
	pullsPerPage = 100
	// maxPullPages is for the pull requests of one branch, which is seldom more than one.
	maxPullPages = 10
)

type gitHubAPI struct {
	remote      remote
	client      *github.Client
	owner, name string
}

func gitHubEndpoint(repo Repository, address forgeAddress) string {
	switch {
	case repo.ForgeAPI != "":
		return repo.ForgeAPI + "/"
	case address.site == "https://github.com":
		return "https://api.github.com/"
	}
	return address.site + "/api/v3/"
}

func newGitHub(r remote, address forgeAddress) (forgeAPI, error) {
	endpoint := gitHubEndpoint(r.repo, address)
	client, err := github.NewClient(github.WithHTTPClient(apiClient), github.WithAuthToken(r.repo.Credential), github.WithURLs(&endpoint, &endpoint))
	return gitHubAPI{r, client, address.owner, address.name}, err
}

func (g gitHubAPI) explain(response *github.Response, err error) error {
	if response == nil {
		return g.remote.explainAPI(nil, err)
	}
	return g.remote.explainAPI(response.Response, err)
}

func (g gitHubAPI) access(ctx context.Context) (archived, readOnly bool, err error) {
	repo, response, err := g.client.Repositories.Get(ctx, g.owner, g.name)
	if err != nil {
		return false, false, g.explain(response, err)
	}
	// A token that is not even said to read has no user's rights to report, as with an app's. Its push decides.
	rights := repo.GetPermissions()
	return repo.GetArchived(), rights.GetPull() && !rights.GetPush(), nil
}

func (g gitHubAPI) pulls(ctx context.Context, d Delivery) ([]pull, error) {
	// GitHub ignores a head that lacks the owner.
	query := &github.PullRequestListOptions{State: "all", Head: g.owner + ":" + d.Branch, ListOptions: github.ListOptions{PerPage: pullsPerPage}}
	var pulls []pull
	for range maxPullPages {
		page, response, err := g.client.PullRequests.List(ctx, g.owner, g.name, query)
		if err != nil {
			return nil, g.explain(response, err)
		}
		for _, pr := range page {
			if pr.GetHead().GetRef() == d.Branch && pr.GetHead().GetRepo().GetID() == pr.GetBase().GetRepo().GetID() {
				pulls = append(pulls, gitHubPull(pr))
			}
		}
		if query.Page = response.NextPage; query.Page == 0 {
			return pulls, nil
		}
	}
	return nil, problem.Conflict.Errorf("%s lists more than %d pull requests for the branch %s: submit the change as a new task",
		g.remote.address, maxPullPages*pullsPerPage, d.Branch)
}

func gitHubPull(pr *github.PullRequest) pull {
	return pull{
		number: pr.GetNumber(), url: pr.GetHTMLURL(), open: pr.GetState() == "open", body: pr.GetBody(),
		target: pr.GetBase().GetRef(), commit: pr.GetHead().GetSHA(),
	}
}

func (g gitHubAPI) create(ctx context.Context, d Delivery) (pull, error) {
	pr, response, err := g.client.PullRequests.Create(ctx, g.owner, g.name,
		github.CreatePullRequest{Head: d.Branch, Base: d.BaseBranch, Title: &d.Title, Body: &d.Body})
	return gitHubPull(pr), g.explain(response, err)
}

func (g gitHubAPI) describe(ctx context.Context, number int, body string) error {
	return g.edit(ctx, number, &github.PullRequest{Body: &body})
}

func (g gitHubAPI) close(ctx context.Context, number int) error {
	return g.edit(ctx, number, &github.PullRequest{State: new("closed")})
}

func (g gitHubAPI) edit(ctx context.Context, number int, change *github.PullRequest) error {
	_, response, err := g.client.PullRequests.Edit(ctx, g.owner, g.name, number, change)
	return g.explain(response, err)
}
