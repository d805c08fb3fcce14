package controller

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/internal/status"
	"github.com/backflow-dev/backflow/internal/target"
)

// ReasonApplied is that of the Event for a sync that applied or pruned.
const ReasonApplied = "Applied"

// setHistory adds what a running target has done to what its status has from before. It follows the setting of Healthy.
func setHistory(t *v1alpha1.GitTarget, h target.History) {
	s := &t.Status
	var syncs []v1alpha1.Sync
	for _, sync := range h.Syncs {
		if known := findSync(s.History, sync); known != nil {
			sync.Health, sync.Message = known.Health, known.Message
		}
		syncs = append(syncs, *sync.DeepCopy())
	}
	syncs = append(syncs, slices.DeleteFunc(slices.Clone(s.History), func(sync v1alpha1.Sync) bool { return findSync(h.Syncs, sync) != nil })...)
	s.History = syncs[:min(len(syncs), target.MaxSyncs)]

	if healthy := meta.FindStatusCondition(s.Conditions, status.ConditionHealthy); healthy != nil && len(syncs) > 0 {
		judge(&syncs[0], healthy)
	}

	commits := slices.Clone(h.Commits)
	if !h.Rewritten {
		commits = append(commits, slices.DeleteFunc(slices.Clone(s.RecentCommits), func(c string) bool { return slices.Contains(h.Commits, c) })...)
	}
	s.RecentCommits = commits[:min(len(commits), target.MaxRecentCommits)]
}

// judge gives the newest sync the target's health.
func judge(sync *v1alpha1.Sync, healthy *metav1.Condition) {
	switch {
	case sync.Health == status.ReasonSucceeded:
		// What fails later is not its fault.
	case healthy.Reason == status.ReasonUnhealthy:
		sync.Health, sync.Message = healthy.Reason, fmt.Sprintf("%.300s", healthy.Message)
	case sync.Health == status.ReasonUnhealthy && healthy.Reason == status.ReasonProgressing:
		// The next commit may be on its way.
	default:
		sync.Health, sync.Message = healthy.Reason, ""
	}
}

func findSync(among []v1alpha1.Sync, sync v1alpha1.Sync) *v1alpha1.Sync {
	at := slices.IndexFunc(among, func(other v1alpha1.Sync) bool {
		return other.Commit == sync.Commit && other.Direction == sync.Direction && other.Subject == sync.Subject && other.Time.Equal(&sync.Time)
	})
	if at < 0 {
		return nil
	}
	return &among[at]
}

// announceApplies records an Event for the applies and prunes that a write of status has added.
func announceApplies(reporter *status.Reporter, before, t *v1alpha1.GitTarget) {
	if t.ResourceVersion == before.ResourceVersion {
		return
	}
	for _, sync := range slices.Backward(t.Status.History) {
		if known := findSync(before.Status.History, sync); known != nil {
			sync.Changed, sync.Deleted = sync.Changed-known.Changed, sync.Deleted-known.Deleted
		}
		if sync.Direction == v1alpha1.GitToCluster && sync.Changed+sync.Deleted > 0 {
			reporter.Event(t, ReasonApplied, fmt.Sprintf("applied %d and pruned %d for %.7s: %s", sync.Changed, sync.Deleted, sync.Commit, sync.Subject))
		}
	}
}
