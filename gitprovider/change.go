package gitprovider

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/reins-dev/reins/internal/problem"
)

// plainAttributes outranks every .gitattributes, so that files are shown and exported as they are stored.
const plainAttributes = "* !diff -text -crlf !eol -ident !filter !working-tree-encoding -export-ignore -export-subst\n"

// stage is a repository for one call. It holds a change, and borrows the rest from the mirror, which never takes
// an object that an agent wrote.
type stage struct {
	bare
	mirror mirror
}

// withChange calls use, which must be safe to repeat, on a stage that holds the change.
func (p *Provider) withChange(ctx context.Context, repo Repository, c Change, use func(stage) error) error {
	if !objectID.MatchString(c.Tree) || len(c.Tree) != len(c.BaseCommit) {
		return problem.Invalid.Errorf("%q is no tree ID of this repository: give all of its digits", c.Tree)
	}
	return p.withCommit(ctx, repo, c.BaseCommit, func(m mirror) error {
		return m.scratch.with(func(dir string) error {
			s := stage{bare{dir, m.format}, m}
			err := s.create(map[string]string{
				"objects/info/alternates": "../../../" + filepath.Base(m.dir) + "/objects\n",
				"info/attributes":         plainAttributes,
			})
			if err == nil {
				err = s.load(ctx, c)
			}
			if err != nil {
				return fmt.Errorf("read the stored change %s: %w", short(c.Tree), err)
			}
			return use(s)
		})
	})
}

func (s stage) load(ctx context.Context, c Change) error {
	pack, err := os.Open(c.Pack)
	if err != nil {
		return err
	}
	defer pack.Close()
	index := s.git()
	index.Stdin = pack
	return index.Run(ctx, "index-pack", "--stdin")
}

// Diff writes the change as a patch that `git apply` takes, binary files included. No attribute or driver applies.
func (p *Provider) Diff(ctx context.Context, repo Repository, c Change, w io.Writer) error {
	return p.show(ctx, repo, c, w, "diff-tree", "-r", "--patch", "--binary", "--no-renames", "--no-ext-diff", "--no-textconv",
		"--ignore-submodules=none", c.BaseCommit, c.Tree)
}

// Archive writes a tar of exactly the change's tree.
func (p *Provider) Archive(ctx context.Context, repo Repository, c Change, w io.Writer) error {
	return p.show(ctx, repo, c, w, "archive", "--format=tar", c.Tree)
}

// show writes nothing until git has succeeded: a mirror may prove broken midway, and half a diff looks like a whole one.
func (p *Provider) show(ctx context.Context, repo Repository, c Change, w io.Writer, args ...string) error {
	var whole *os.File // it stays readable after the stage is removed
	err := p.withChange(ctx, repo, c, func(s stage) (err error) {
		if whole, err = os.Create(filepath.Join(s.dir, "output")); err != nil {
			return err
		}
		cmd := s.git()
		cmd.Config = []string{"tar.umask=022"}
		if err = cmd.Stream(ctx, whole, args...); err != nil {
			whole.Close()
		}
		return err
	})
	if err != nil {
		return err
	}
	defer whole.Close()
	if _, err := whole.Seek(0, io.SeekStart); err != nil {
		return err
	}
	_, err = io.Copy(w, whole)
	return err
}
