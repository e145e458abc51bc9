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

func (p *Provider) show(ctx context.Context, repo Repository, c Change, w io.Writer, args ...string) error {
	var out spool
	err := p.withChange(ctx, repo, c, func(s stage) error {
		cmd := s.git()
		cmd.Config = []string{"tar.umask=022"}
		return out.fill(s.dir, func(w io.Writer) error { return cmd.Stream(ctx, w, args...) })
	})
	if err != nil {
		return err
	}
	return out.drain(w)
}

// spool holds git's output back until git has succeeded: a mirror may prove broken midway, and half a diff looks
// like a whole one. It stays readable after its folder is removed.
type spool struct{ *os.File }

// fill can be repeated after an error. After success the caller drains or closes the spool.
func (s *spool) fill(dir string, write func(io.Writer) error) (err error) {
	if s.File, err = os.Create(filepath.Join(dir, "output")); err != nil {
		return err
	}
	if err = write(s.File); err == nil {
		_, err = s.Seek(0, io.SeekStart)
	}
	if err != nil {
		s.Close()
	}
	return err
}

func (s *spool) drain(w io.Writer) error {
	defer s.Close()
	_, err := io.Copy(w, s.File)
	return err
}
