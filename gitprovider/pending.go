package gitprovider

import (
	"context"
	"errors"
	"io"

	"github.com/reins-dev/reins/contracts/reinsv1"
)

func (p *Provider) Inspect(context.Context, Repository) (Repository, error) { return Repository{}, errors.ErrUnsupported }
func (p *Provider) Resolve(context.Context, Repository, string) (Base, error) { return Base{}, errors.ErrUnsupported }
func (p *Provider) CheckDelivery(context.Context, Repository, string, Base) error { return errors.ErrUnsupported }
func (p *Provider) Mirror(context.Context, Repository, string) (string, error) { return "", errors.ErrUnsupported }
func (p *Provider) Diff(context.Context, Repository, Change, io.Writer) error { return errors.ErrUnsupported }
func (p *Provider) Archive(context.Context, Repository, Change, io.Writer) error { return errors.ErrUnsupported }
func (p *Provider) Deliver(context.Context, Repository, Delivery) (string, error) { return "", errors.ErrUnsupported }
func Commit(CommitSpec) (string, []byte) { return "", nil }
func PullRequestBody(*reinsv1.Task, string, *reinsv1.Result) string { return "" }
