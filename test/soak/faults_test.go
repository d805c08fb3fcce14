package soak

import (
	"context"
	"errors"
	"time"

	"github.com/backflow-dev/backflow/test/gitserver"
)

// fault is something that goes wrong in one lane, and is over when cause returns.
type fault struct {
	name  string
	cause func(context.Context, *lane) (met bool, err error)
}

var frequentFaults = []fault{
	{"hang", remoteFault(gitserver.FaultHang, requests)},
	{"503", remoteFault(gitserver.FaultDown, requests)},
	{"429", remoteFault(gitserver.FaultRateLimit, requests)},
	{"reset mid-pack", remoteFault(gitserver.FaultResetMidPack, func(c gitserver.Counts) int { return c.Pushes + c.Fetches })},
	{"lost reply", remoteFault(gitserver.FaultLoseReply, func(c gitserver.Counts) int { return c.Pushes })},
	{"rival pusher", pushFirst},
	{"rotated credential", rotateCredential},
}

func requests(c gitserver.Counts) int { return c.All }

// remoteFault lasts until the daemon has sent a request of the kind that it affects.
func remoteFault(f gitserver.Fault, affected func(gitserver.Counts) int) func(context.Context, *lane) (bool, error) {
	return func(ctx context.Context, l *lane) (bool, error) {
		l.repo.SetFault(f)
		defer l.repo.SetFault(gitserver.FaultNone)
		return l.editUntilMet(ctx, affected)
	}
}

func (l *lane) editUntilMet(ctx context.Context, affected func(gitserver.Counts) int) (met bool, err error) {
	before := affected(l.repo.Counts())
	err = errors.Join(l.changeAny(ctx, inCluster), l.editAtRandom(ctx))
	for deadline := time.Now().Add(3 * time.Second); !met && time.Now().Before(deadline) && pause(ctx, 20*time.Millisecond); {
		met = affected(l.repo.Counts()) > before
	}
	pause(ctx, upTo(l.random, 150*time.Millisecond))
	return met, err
}

// pushFirst moves the tip just before each of several changes that the daemon must push.
func pushFirst(ctx context.Context, l *lane) (bool, error) {
	for range 3 {
		if err := errors.Join(l.writeNotes(), l.changeAny(ctx, inCluster)); err != nil {
			return false, err
		}
	}
	return true, nil
}

// rotateCredential updates the Secret only after the old credential was refused.
func rotateCredential(ctx context.Context, l *lane) (bool, error) {
	if err := l.repo.Rotate(); err != nil {
		return false, err
	}
	met, err := l.editUntilMet(ctx, requests)
	return met, errors.Join(err, retry(ctx, func() error { return l.site.Client.Update(ctx, l.secret()) }))
}

func removeCRD(ctx context.Context, l *lane) (bool, error) {
	return true, errors.Join(
		l.kubectl(ctx, l.crd(), "delete", "--ignore-not-found", "-f", "-"),
		l.editAtRandom(ctx),
		retry(ctx, func() error {
			// A restart of the API server can end kubectl's wait before the CRD has gone.
			going, err := l.site.Kubectl(l.crd(), "apply", "-f", "-", "-o", "jsonpath={.metadata.deletionTimestamp}")
			if going != "" {
				return errors.New("the CRD is still being deleted")
			}
			return err
		}),
	)
}

// rewriteBranch squashes the branch to one commit, and drops a file on the way. That must not delete its object.
func rewriteBranch(_ context.Context, l *lane) (bool, error) {
	l.rewritten = true
	var dropped []string
	if settled := l.living(func(o *object) bool { return o.kind == configMaps && !o.touched[inGit] }); len(settled) > 0 {
		o := settled[l.random.IntN(len(settled))]
		o.touched[inGit], dropped = true, []string{o.path}
	}
	const draft = "draft"
	for {
		tip := l.repo.Tip(branch)
		_, err1 := l.repo.Git("update-ref", "refs/heads/"+draft, tip)
		_, err2 := l.repo.Commit(draft, "Drop a file", nil, dropped...)
		root, err3 := l.repo.Git("commit-tree", "-m", "Squash "+l.next(), draft+"^{tree}")
		_, err4 := l.repo.Git("update-ref", "-d", "refs/heads/"+draft)
		if err := errors.Join(err1, err2, err3, err4); err != nil {
			return false, err
		}
		_, err := l.repo.Git("-c", "core.filesRefLockTimeout=10000", "update-ref", "refs/heads/"+branch, root, tip)
		if err == nil || l.repo.Tip(branch) == tip {
			l.roots = append(l.roots, root)
			return true, err
		}
	}
}
