package preview

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/backflow-dev/backflow/git"
)

// checkout is a working tree and its repository. It is read by git itself, which knows what a commit would ignore or convert.
// Whatever git writes goes to a temporary folder.
type checkout struct {
	root string
	// dir is the folder that the user named.
	dir       git.Path
	temporary string
	env       []string
	// head is a commit of the working tree, on top of HEAD.
	head git.Hash
}

func openCheckout(ctx context.Context, dir string) (*checkout, error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder", dir)
	}
	temporary, err := os.MkdirTemp("", "backflow-plan-")
	if err != nil {
		return nil, err
	}
	c := &checkout{root: dir, temporary: temporary, env: append(os.Environ(), "LC_ALL=C", "GIT_TERMINAL_PROMPT=0", "GIT_NO_REPLACE_OBJECTS=1",
		"GIT_AUTHOR_NAME=backflow", "GIT_AUTHOR_EMAIL=backflow@localhost", "GIT_COMMITTER_NAME=backflow", "GIT_COMMITTER_EMAIL=backflow@localhost")}
	if err = c.findRepository(ctx); err == nil {
		err = c.commitWorkingTree(ctx)
	}
	if err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *checkout) close() { _ = os.RemoveAll(c.temporary) }

func (c *checkout) command(ctx context.Context, input string, args ...string) *exec.Cmd {
	settings := []string{"-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false", "-c", "core.splitIndex=false", "-c", "core.quotePath=false"}
	cmd := exec.CommandContext(ctx, "git", append(settings, args...)...)
	cmd.Dir, cmd.Env, cmd.Stdin = c.root, c.env, strings.NewReader(input)
	return cmd
}

// git returns a command's output, also after an error.
func (c *checkout) git(ctx context.Context, input string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := c.command(ctx, input, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("git %s: %s", args[0], cmp.Or(strings.TrimSpace(stderr.String()), err.Error()))
	}
	return strings.TrimSuffix(string(out), "\n"), err
}

// findRepository gives later commands objects and an index of their own. A folder outside any repository is taken for the root of a new one.
func (c *checkout) findRepository(ctx context.Context) error {
	out, err := c.git(ctx, "", "rev-parse", "--path-format=absolute", "--show-toplevel", "--show-prefix", "--git-path", "objects", "--git-path", "index")
	if err != nil && strings.Contains(err.Error(), "not a git repository") {
		c.env = append(c.env, "GIT_DIR="+c.temporary, "GIT_WORK_TREE=.")
		_, err = c.git(ctx, "", "init", "--quiet", "--template=")
		return err
	} else if err != nil {
		return err
	}
	paths := strings.Split(out, "\n")
	if len(paths) != 4 {
		return errors.New("git 2.38 or later is needed")
	}
	if c.dir, err = git.ParsePath(paths[1]); err != nil {
		return err
	}
	objects, index := filepath.Join(c.temporary, "objects"), filepath.Join(c.temporary, "index")
	c.root, c.env = paths[0], append(c.env, "GIT_OBJECT_DIRECTORY="+objects, "GIT_INDEX_FILE="+index)
	return errors.Join(
		os.MkdirAll(filepath.Join(objects, "info"), 0o700),
		os.WriteFile(filepath.Join(objects, "info", "alternates"), []byte(paths[2]+"\n"), 0o600),
		copyIndex(paths[3], index),
	)
}

// copyIndex keeps the file's time, by which git knows which files it cannot tell unchanged from their own times.
func copyIndex(from, to string) error {
	info, err := os.Stat(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	content, err := os.ReadFile(from)
	return errors.Join(err, os.WriteFile(to, content, 0o600), os.Chtimes(to, info.ModTime(), info.ModTime()))
}

func (c *checkout) commitWorkingTree(ctx context.Context) error {
	if _, err := c.git(ctx, "", "add", "--all"); err != nil {
		return err
	}
	tree, err := c.git(ctx, "", "write-tree")
	if err != nil {
		return err
	}
	if !c.has(ctx, "HEAD") {
		return c.commit(ctx, tree)
	}
	return c.commit(ctx, tree, "-p", "HEAD")
}

func (c *checkout) commit(ctx context.Context, tree string, parents ...string) error {
	out, err := c.git(ctx, "", append([]string{"commit-tree", "--no-gpg-sign", "-m", "The working tree", tree}, parents...)...)
	if err == nil {
		c.head, err = git.ParseHash(out)
	}
	return err
}

// has reports whether the repository has an object, such as a commit or COMMIT:PATH.
func (c *checkout) has(ctx context.Context, name string) bool {
	_, err := c.git(ctx, "", "cat-file", "-e", name)
	return err == nil
}

func (c *checkout) hasFolder(ctx context.Context, folder git.Path) bool {
	return c.has(ctx, c.head.String()+":"+folder.String())
}

func (c *checkout) descends(ctx context.Context, commit, ancestor git.Hash) bool {
	_, err := c.git(ctx, "", "merge-base", "--is-ancestor", ancestor.String(), commit.String())
	return err == nil
}

// merge makes head its merge with a commit of the branch.
func (c *checkout) merge(ctx context.Context, commit git.Hash) error {
	out, err := c.git(ctx, "", "merge-tree", "--write-tree", "--name-only", "--no-messages", commit.String(), c.head.String())
	tree, conflicts, _ := strings.Cut(out, "\n")
	switch {
	case err == nil:
		return c.commit(ctx, tree, "-p", commit.String(), "-p", c.head.String())
	case conflicts != "":
		return fmt.Errorf("the checkout is behind the synced commit %.12s, and conflicts with it in %s; merge or rebase first", commit, strings.ReplaceAll(conflicts, "\n", ", "))
	default:
		return fmt.Errorf("the checkout is behind the synced commit %.12s, and cannot be merged with it here; fetch all history, and merge or rebase first (%w)", commit, err)
	}
}
