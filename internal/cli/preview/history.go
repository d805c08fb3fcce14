package preview

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/backflow-dev/backflow/git"
	"github.com/backflow-dev/backflow/internal/branch"
)

// history answers a target's questions about its branch from the checkout. It copies commits into the store as they are needed.
type history struct {
	// Repository is nil: nothing is fetched or pushed.
	branch.Repository
	checkout *checkout
	store    *git.Store
	// branch is the target's, or empty if that is unknown.
	branch string
}

// Refs gives only the default branch. If the checkout does not know it, the target's is taken for it.
func (h *history) Refs(ctx context.Context, _ *git.Remote) (git.Refs, error) {
	name, _ := h.checkout.git(ctx, "", "symbolic-ref", "--quiet", "refs/remotes/origin/HEAD")
	head, err := git.ParseBranch(cmp.Or(strings.TrimPrefix(name, "refs/remotes/origin/"), h.branch))
	return git.Refs{Head: head}, err
}

func (h *history) History(ctx context.Context, _ *git.Remote, tip, since git.Hash, limit int) (commits []git.Commit, found bool, err error) {
	args := []string{"rev-list", "--first-parent", "--max-count=" + strconv.Itoa(limit), h.checkout.head.String()}
	if found = !since.IsZero() && h.checkout.descends(ctx, tip, since); found {
		args = []string{"rev-list", "--ancestry-path", "--topo-order", since.String() + ".." + tip.String()}
	}
	out, err := h.checkout.git(ctx, "", args...)
	if err != nil {
		return nil, false, err
	}
	var hashes []git.Hash
	for line := range strings.FieldsSeq(out) {
		hash, err := git.ParseHash(line)
		if err != nil {
			return nil, false, err
		}
		hashes = append(hashes, hash)
	}
	if err := h.load(ctx, hashes...); err != nil {
		return nil, false, err
	}
	for _, hash := range hashes {
		commit, err := h.store.StoredCommit(hash)
		if err != nil {
			return nil, false, err
		}
		commits = append(commits, commit)
	}
	return commits, found, nil
}

func (h *history) At(commit git.Hash) (*git.Snapshot, error) {
	if err := h.load(context.Background(), commit); err != nil {
		return nil, err
	}
	return h.store.At(commit)
}

func (h *history) load(ctx context.Context, commits ...git.Hash) error {
	var missing strings.Builder
	for _, commit := range commits {
		if _, err := h.store.At(commit); err != nil {
			missing.WriteString(commit.String() + "\n")
		}
	}
	if missing.Len() == 0 {
		return nil
	}
	objects, err := h.checkout.git(ctx, missing.String(), "rev-list", "--objects", "--no-object-names", "--no-walk", "--stdin")
	if err != nil {
		return err
	}
	cmd := h.checkout.command(ctx, objects+"\n", "pack-objects", "--stdout", "--quiet", "--window=0", "--compression=0")
	pack, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	err = h.store.ImportPack(pack)
	_ = pack.Close()
	return errors.Join(err, cmd.Wait())
}
