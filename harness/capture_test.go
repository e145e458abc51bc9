package harness_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reins-dev/reins/contracts/reinsv1"
)

func TestNoChangeIsAFailure(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{".gitignore": "out/\n"})
	require.Empty(t, p.run("mkdir out empty; touch out/file README", setup("touch built")).is(reinsv1.ReasonNoChange).changed())
}

func TestEveryEndingKeepsThePartialChange(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	const work = "echo 1 >committed; git add .; git commit -qm Work; echo 2 >README; echo 3 >untracked; "
	want := map[string]string{"committed": "1", "README": "2", "untracked": "3"}

	crashed := p.run(work + "echo it broke >&2; exit 7").is(reinsv1.ReasonAgentError)
	require.Equal(t, want, crashed.changed())
	require.Contains(t, crashed.Message, "status 7")
	require.Contains(t, crashed.Feedback, "it broke")

	slow := p.run(work+"sleep 600", func(c *reinsv1.ContextPackage) { c.Budget.MaxDurationSeconds = 3 }).is(reinsv1.ReasonBudget)
	require.Equal(t, want, slow.changed())

	want["untracked"] = "3\n4"
	require.Equal(t, want, p.goOn(slow, "echo 4 >>untracked").is("").changed())
}

func TestAProtectedPathOutranksEveryOtherEnding(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"reins.yaml": "attempts: 3\n", ".github/ci.yml": "on: push\n"})
	protect := func(c *reinsv1.ContextPackage) { c.Plan.Protected = []string{".github/**"} }
	run := p.run(`rm .github/ci.yml; echo >reins.yaml; touch fine; exit 1`, protect).is(reinsv1.ReasonPolicy)
	require.Len(t, run.Denials, 2)
	require.Len(t, run.said("policy.decided"), 2)
	require.Len(t, run.changed(), 3)

	require.Len(t, p.run(`cd .github; touch $(seq 300) "$(printf '\377')"`, protect).is(reinsv1.ReasonPolicy).Denials, 100)
}

func TestSetupsOutputIsNoPartOfTheChange(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"lock": "v1\n", "stale": "x\n", "old": "x\n"})
	install := setup("echo normalized >>lock; rm -f stale; mkdir -p deps; echo a >deps/a; echo b >deps/b; echo c >deps/c")

	first := p.run("test -f deps/a; echo b >deps/b; rm deps/c old; cp lock /tmp; cp /tmp/lock .; echo 1 >code", install).is("")
	require.Equal(t, map[string]string{"code": "1", "old": "deleted"}, first.changed())

	second := p.goOn(first, "test -f deps/a -a -f code -a ! -e old; echo dependency >>lock; echo mine >deps/b", install).is("")
	want := map[string]string{"code": "1", "old": "deleted", "lock": "v1\nnormalized\ndependency", "deps/b": "mine"}
	require.Equal(t, want, second.changed())

	require.Equal(t, second.Change.Tree, p.goOn(second, "grep dependency lock; grep mine deps/b", install).is("").Change.Tree)
}

func TestAnEarlierChangeIsNotWrittenThroughSetupsLinks(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	outside := t.TempDir()
	first := p.run("mkdir link; echo 1 >link/file").is("")
	require.Equal(t, first.changed(), p.goOn(first, "test -f link/file", setup("ln -s "+outside+" link")).is("").changed())
	require.NoFileExists(t, filepath.Join(outside, "file"))
}

func TestOnlyTheBasesIgnoreRulesCount(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{
		".gitignore": "build/\n*.log\ncache/*\n!cache/keep\n", "sub/.gitignore": "/local\n", "build/tracked": "1\n",
	})
	run := p.run(`
		mkdir -p cache new/build new/deep other
		touch build/out a.log new/deep/b.log new/build/out cache/junk sub/local
		for f in build/tracked cache/keep local other/build new/deep/code hidden; do echo 2 >$f; done
		echo hidden >.gitignore; echo local >>.git/info/exclude`).is("")
	require.Equal(t, map[string]string{
		".gitignore": "hidden", "build/tracked": "2", "cache/keep": "2", "local": "2", "other/build": "2", "new/deep/code": "2", "hidden": "2",
	}, run.changed())
}

func TestAFolderOfSetupsThatIgnoresItselfIsLeftOut(t *testing.T) {
	t.Parallel()
	run := newProject(t, nil).run("echo 2 >deps/old; echo 2 >deps/new; mkdir own; echo '*' >own/.gitignore; echo 2 >own/code",
		setup("mkdir -p deps; echo '*' >deps/.gitignore; echo 1 >deps/old")).is("")
	require.Equal(t, map[string]string{"own/.gitignore": "*", "own/code": "2"}, run.changed())
}

func TestPlantedGitFilesRunNothingAndHideNothing(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"code": "old\n", "dir/file": "old\n"})
	outside := t.TempDir()
	p.write(filepath.Join(outside, "file"), "private to the host\n")
	ran := filepath.Join(outside, "ran")
	run := p.run(`
		printf '#!/bin/sh\ntouch `+ran+`\n' >.git/hooks/post-index-change; chmod +x .git/hooks/*
		mkdir nested empty pipes; echo inner >nested/file; echo bare >empty/file; git init -q empty
		(cd nested; git init -q; git add .; git -c user.name=a -c user.email=a@example.com commit -qm Inner)
		git config core.fsmonitor 'touch `+ran+`'; git config filter.x.clean 'touch `+ran+`'
		echo '* -diff filter=x text eol=lf ident working-tree-encoding=UTF-16' >.gitattributes
		printf 'new\r\n' >code; mkfifo pipes/.gitattributes; echo piped >pipes/file
		rm -r dir .git/HEAD; ln -s `+outside+` dir; ln -s `+outside+`/file link`,
		validator("same bytes", `printf 'new\r\n' | cmp - code && test -f nested/file`)).is("")

	changed := run.changed()
	delete(changed, ".gitattributes")
	require.Equal(t, map[string]string{
		"code": "new\r", "nested/file": "inner", "empty/file": "bare", "pipes/file": "piped",
		"dir": outside, "dir/file": "deleted", "link": outside + "/file",
	}, changed)
	require.Contains(t, run.evidence("changes.diff"), "-old\n+new\r\n")
	require.NoFileExists(t, ran)
	require.False(t, p.storedAnywhere("private to the host"))
}

func TestOddFilesAreCapturedExactly(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"script": "x\n", "becomes-dir": "x\n", "becomes-file/a": "x\n"})
	run := p.run(`
		for f in ':(glob)*' '-rf' 'a b' '"q"' 'naïve' 'back\slash' "$(printf 'line\nbreak')" "$(printf 'bad\377')"; do echo 1 >"./$f"; done
		printf 'a\0b' >binary; chmod -x script; mkdir locked; echo 1 >locked/f; chmod 0 locked/f locked
		rm -r becomes-*; mkdir becomes-dir; echo 1 >becomes-dir/a; echo 1 >becomes-file; rm -rf .git`).is("")
	want := map[string]string{"binary": "a\x00b", "script": "x", "becomes-dir": "deleted", "becomes-file/a": "deleted"}
	for _, name := range []string{":(glob)*", "-rf", "a b", `"q"`, "naïve", `back\slash`, "line\nbreak", "bad\xff", "locked/f", "becomes-dir/a", "becomes-file"} {
		want[name] = "1"
	}
	require.Equal(t, want, run.changed())
	require.Contains(t, run.evidence("changes.diff"), "old mode 100755\nnew mode 100644")
	require.Contains(t, run.evidence("changes.json"), `"binary": true`)
}

func TestAChangeThatIsTooLargeIsRefused(t *testing.T) {
	t.Parallel()
	run := newProject(t, nil).run("truncate -s 2G sparse").is(reinsv1.ReasonAgentError)
	require.Contains(t, run.Message, "larger than")
	require.Nil(t, run.Change)
}

func TestSubmodulesPointersLineEndingsAndShallowClonesGiveNoFalseChange(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"mixed.txt": "a\r\nb\n", "run.bat": "a\n", "big.bin": "version https://git-lfs.github.com/spec/v1\n"})
	p.write(filepath.Join(p.source, ".gitattributes"), "* text=auto\n*.bat eol=crlf\n*.bin filter=lfs -text\n")
	p.git("add", ".gitattributes")
	p.git("update-index", "--add", "--cacheinfo", "160000,"+p.base+",kept", "--cacheinfo", "160000,"+p.base+",removed")
	p.git("commit", "--quiet", "--message", "Add submodules")
	p.base = p.git("rev-parse", "HEAD")
	p.git("clone", "--quiet", "--bare", "--depth=1", "file://"+p.source, "../shallow")

	pkg := p.pkg(`touch *.*; test -z "$(git status --porcelain)"; rmdir removed; echo 1 >new`, setup("touch *.*"), validator("git", "git log"))
	in := p.inputs()
	in.Mirror = filepath.Join(p.root, "shallow")
	require.NoError(t, p.Start(pkg, in))
	require.Equal(t, map[string]string{"new": "1"}, p.wait(pkg.RunId).is("").changed())
}

func TestARepositoryMayUseSHA256(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	require.NoError(t, os.RemoveAll(filepath.Join(p.source, ".git")))
	p.git("init", "--quiet", "--object-format=sha256")
	p.commit(nil)
	require.Equal(t, map[string]string{"new": "1"}, p.run("echo 1 >new; git add .", setup("touch built"), validator("git", "git log")).is("").changed())
}

func TestTheAgentsGitHoldsOnlyTheBaseCommit(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	base := p.base
	p.commit(map[string]string{"unreleased": "another branch\n"})
	other := p.git("rev-parse", "HEAD:unreleased")
	p.base = base
	p.run(`
		test $(git rev-parse HEAD) = ` + base + `; git fsck
		if git cat-file -e ` + other + `; then exit 1; fi
		echo more >>README; git diff | grep +more; git commit -qam Work; git log -p`).is("")
}
