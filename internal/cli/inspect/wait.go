package inspect

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/internal/cli/terminal"
	"github.com/backflow-dev/backflow/internal/status"
)

const pollEvery = 250 * time.Millisecond

var commitSyntax = regexp.MustCompile(`^[0-9a-f]{7,40}$`)

// ParseCommit checks a commit's hash, or its start.
func ParseCommit(text string) (string, error) {
	if commit := strings.ToLower(text); commitSyntax.MatchString(commit) {
		return commit, nil
	}
	return "", fmt.Errorf("%q is not a commit's hash, nor its first 7 digits or more; git rev-parse gives it", text)
}

// AwaitCommit waits until a commit is live and healthy, and says so. An error says why it is not.
func AwaitCommit(ctx context.Context, c client.Reader, t *v1alpha1.GitTarget, commit string, timeout time.Duration, progress *terminal.Progress) (string, error) {
	if t.Spec.Direction == v1alpha1.ClusterToGit {
		return "", errors.New("the target is ClusterToGit, and applies no commit")
	}
	var stage status.Rollout
	var message string
	err := poll(ctx, c, t, timeout, progress, func() (string, bool) {
		stage, message = rolloutOf(t, commit)
		return message, stage != status.RolloutPending
	})
	switch message = terminal.Printable(message); {
	case err != nil:
		return "", fmt.Errorf("%s: %w", short(commit), err)
	case stage == status.RolloutFailed:
		return "", fmt.Errorf("%s has failed: %s", short(commit), message)
	case !strings.HasPrefix(t.Status.SyncedCommit, commit):
		return fmt.Sprintf("%s is live and healthy, as a part of %s", short(commit), short(t.Status.SyncedCommit)), nil
	default:
		return short(commit) + " is live and healthy", nil
	}
}

func rolloutOf(t *v1alpha1.GitTarget, commit string) (status.Rollout, string) {
	if !status.HasRead(t, commit) {
		message := "the target has not read it; it is at " + short(t.Status.SyncedCommit)
		if _, why := status.RolloutOf(t); !status.IsReady(t) {
			message += ": " + why
		}
		return status.RolloutPending, message
	}
	superseded := false
	for _, s := range t.Status.History {
		if strings.HasPrefix(s.Undoes, commit) {
			return status.RolloutFailed, "it was taken back by " + short(s.Commit)
		}
		// A later commit may have mended it, which is not this one's success.
		own := strings.HasPrefix(s.Commit, commit)
		if superseded && own && s.Health == status.ReasonUnhealthy {
			return status.RolloutFailed, s.Message
		}
		superseded = superseded || !own && s.Direction == v1alpha1.GitToCluster
	}
	return status.RolloutOf(t)
}

// poll reads an object again until check is done. A pipeline should not fail for a moment's trouble with the API server.
func poll(ctx context.Context, c client.Reader, o client.Object, timeout time.Duration, progress *terminal.Progress, check func() (message string, done bool)) error {
	defer progress.Clear()
	last := "no answer came"
	err := wait.PollUntilContextTimeout(ctx, pollEvery, timeout, true, func(ctx context.Context) (done bool, _ error) {
		switch err := c.Get(ctx, client.ObjectKeyFromObject(o), o); {
		case apierrors.IsNotFound(err) || apierrors.IsForbidden(err):
			return false, err
		case err == nil:
			last, done = check()
		case ctx.Err() == nil:
			last = err.Error()
		}
		progress.Show(last)
		return done, nil
	})
	if wait.Interrupted(err) && ctx.Err() == nil {
		return fmt.Errorf("gave up after %s: %s", timeout, terminal.Printable(last))
	}
	return err
}
