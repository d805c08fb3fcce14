package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/internal/cli/preview"
	"github.com/backflow-dev/backflow/internal/object"
)

var (
	planSeed  = flag.Uint64("plan.seed", 1, "the first seed of TestTheDaemonDoesWhatPlanPrinted")
	planSeeds = flag.Uint64("plan.seeds", 6, "how many seeds it tries")
)

const (
	replicasField = "spec.replicas"
	imageField    = "spec.template.spec.containers[name=app].image"
)

// side has the fields of each object, as JSON, in the cluster or in Git. The names of Deployments start with d.
type side map[string]data

func manifestOf(name string, fields data) string {
	if name[0] == 'd' {
		return fmt.Sprintf(`apiVersion: apps/v1
kind: Deployment
metadata:
  name: %[1]s
spec:
  replicas: %s
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      containers:
        - name: app
          image: %[3]s
`, name, fields[replicasField], fields[imageField])
	}
	text := "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\ndata:\n"
	for _, path := range slices.Sorted(maps.Keys(fields)) {
		text += "  " + strings.Trim(strings.TrimPrefix(strings.TrimPrefix(path, "data"), "."), "[]") + ": " + fields[path] + "\n"
	}
	return text
}

func fieldsOf(o client.Object) data {
	fields := data{}
	switch o := o.(type) {
	case *corev1.ConfigMap:
		for key, value := range o.Data {
			fields[object.FieldPath("data", key).String()] = fmt.Sprintf("%q", value)
		}
	case *appsv1.Deployment:
		fields[replicasField], fields[imageField] = fmt.Sprint(*o.Spec.Replicas), fmt.Sprintf("%q", o.Spec.Template.Spec.Containers[0].Image)
	}
	return fields
}

func (w *fixture) blank(name string) client.Object {
	if name[0] == 'd' {
		return &appsv1.Deployment{ObjectMeta: w.ConfigMap(name).ObjectMeta}
	}
	return w.ConfigMap(name)
}

func (w *fixture) clusterSide(t require.TestingT) side {
	var configMaps corev1.ConfigMapList
	var deployments appsv1.DeploymentList
	require.NoError(t, stack.Client.List(w.Context(), &configMaps, client.InNamespace(w.NS)))
	require.NoError(t, stack.Client.List(w.Context(), &deployments, client.InNamespace(w.NS)))
	s := side{}
	for _, o := range configMaps.Items {
		s[o.Name] = fieldsOf(&o)
	}
	for _, o := range deployments.Items {
		s[o.Name] = fieldsOf(&o)
	}
	return s
}

// gitSide also returns each object's file.
func (w *fixture) gitSide() (side, data) {
	s, files := side{}, data{}
	for _, path := range w.Files() {
		name := strings.TrimSuffix(path[strings.LastIndexByte(path, '/')+1:], ".yaml")
		text, _ := w.Repo.File("main", path)
		o := w.blank(name)
		require.NoError(w, yaml.Unmarshal([]byte(text), o))
		s[name], files[name] = fieldsOf(o), path
	}
	return s, files
}

// edited returns an object's fields after a random edit, or nil for a deletion. A careless one may be invalid.
func edited(rng *rand.Rand, name string, fields data, careless bool) data {
	if fields != nil && rng.IntN(5) == 0 {
		return nil
	}
	next := maps.Clone(fields)
	if next == nil && name[0] == 'd' {
		next = data{replicasField: "2", imageField: `"app:0"`}
	} else if next == nil {
		next = data{"data.fixed": `"v"`}
	}
	key, invalid := fmt.Sprint("data.k", rng.IntN(2)), careless && rng.IntN(7) == 0
	switch {
	case name[0] == 'd' && invalid:
		next[replicasField] = "-1"
	case name[0] == 'd' && rng.IntN(2) == 0:
		next[replicasField] = fmt.Sprint(2 + rng.IntN(9))
	case name[0] == 'd':
		next[imageField] = fmt.Sprintf(`"app:%d"`, rng.IntN(9))
	case invalid:
		next[`data["..k"]`] = `"v"`
	case rng.IntN(4) == 0:
		delete(next, key)
	default:
		next[key] = fmt.Sprintf(`"v%d"`, rng.IntN(9))
	}
	return next
}

func (w *fixture) hotfix(name string, before, after data) {
	o := w.blank(name)
	switch {
	case after == nil:
		w.Remove(o)
		return
	case before == nil:
		require.NoError(w, yaml.Unmarshal([]byte(manifestOf(name, after)), o))
		require.NoError(w, stack.Client.Create(w.Context(), o, client.FieldOwner("person")))
		return
	}
	wanted := w.blank(name)
	require.NoError(w, yaml.Unmarshal([]byte(manifestOf(name, after)), wanted))
	require.NoError(w, stack.Client.Get(w.Context(), client.ObjectKeyFromObject(o), o))
	switch o := o.(type) {
	case *corev1.ConfigMap:
		o.Data = wanted.(*corev1.ConfigMap).Data
	case *appsv1.Deployment:
		spec := wanted.(*appsv1.Deployment).Spec
		o.Spec.Replicas, o.Spec.Template.Spec.Containers[0].Image = spec.Replicas, spec.Template.Spec.Containers[0].Image
	}
	require.NoError(w, stack.Client.Update(w.Context(), o, client.FieldOwner("person")))
}

// happened lists the differences between two states of a side.
func happened(where string, before, after side) (lines []string) {
	for name := range before {
		if after[name] == nil {
			lines = append(lines, where+" delete "+name)
		}
	}
	for name, now := range after {
		if before[name] == nil {
			lines = append(lines, where+" create "+name)
		} else if !maps.Equal(before[name], now) {
			lines = append(lines, where+" update "+name)
		}
		paths := maps.Clone(now)
		maps.Copy(paths, before[name])
		for path := range paths {
			if before[name][path] != now[path] {
				lines = append(lines, fmt.Sprintf("%s %s %s: %s -> %s", where, name, path, before[name][path], now[path]))
			}
		}
	}
	return lines
}

func conflictLines(conflicts []v1alpha1.Conflict) (lines []string) {
	for _, c := range conflicts {
		lines = append(lines, fmt.Sprint("conflict ", c.Name, " ", c.Fields, c.Message))
	}
	return lines
}

// printed lists a plan in the words of happened and reported.
func printed(t require.TestingT, r preview.Report) (lines []string) {
	for where, changes := range map[string][]preview.Change{"cluster": r.Cluster, "git": r.Git} {
		for _, c := range changes {
			require.Empty(t, c.Unchecked)
			switch {
			case c.Refused != "":
				lines = append(lines, "failure "+c.Name+" "+c.Refused)
				continue
			case c.Held != "":
				lines = append(lines, "held "+c.Name)
				continue
			case c.Action == preview.Update && len(c.Fields) == 0:
				// Only history gains a version.
				continue
			}
			lines = append(lines, fmt.Sprint(where, " ", c.Action, " ", c.Name))
			for _, f := range c.Fields {
				if c.Action == preview.Create && c.Kind == "Deployment" && f.Path != replicasField {
					var container corev1.Container
					if json.Unmarshal([]byte(f.To), &container) != nil {
						continue
					}
					f.Path, f.To = f.Path+".image", fmt.Sprintf("%q", container.Image)
				}
				lines = append(lines, fmt.Sprintf("%s %s %s: %s -> %s", where, c.Name, f.Path, f.From, f.To))
			}
		}
	}
	return append(lines, reported(v1alpha1.SyncStatus{Conflicts: r.Conflicts, Failures: r.Failures, Drift: r.Drift})...)
}

func reported(s v1alpha1.SyncStatus) []string {
	lines := conflictLines(s.Conflicts)
	for _, n := range s.Failures {
		lines = append(lines, "failure "+n.Name+" "+n.Message)
	}
	for _, n := range s.HeldDeletions {
		lines = append(lines, "held "+n.Name)
	}
	for _, n := range s.Drift {
		lines = append(lines, "drift "+n.Name)
	}
	return lines
}

// Each round edits both sides of a suspended target. The second begins with what the first has left held or refused.
func TestTheDaemonDoesWhatPlanPrinted(t *testing.T) {
	t.Parallel()
	names := strings.Fields("c0 c1 c2 c3 c4 c5 c6 c7 c8 c9 c10 c11 c12 c13 d0 d1 d2 d3 d4 d5")
	specs := []v1alpha1.GitTargetSpec{
		{Direction: v1alpha1.Both, MaxDeletions: new(int32(0))},
		{Direction: v1alpha1.Both},
		{Direction: v1alpha1.Both, OnConflict: v1alpha1.PreferGit},
		{Direction: v1alpha1.Both, OnConflict: v1alpha1.PreferCluster},
		{Direction: v1alpha1.GitToCluster},
		{Direction: v1alpha1.ClusterToGit},
	}
	for seed := *planSeed; seed < *planSeed+*planSeeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			rng, spec := rand.New(rand.NewPCG(seed, 0)), specs[seed%uint64(len(specs))]
			w, files := newWorld(t, spec.Direction, "configmaps", "deployments"), data{}
			w.Target.Spec.OnConflict, w.Target.Spec.MaxDeletions = spec.OnConflict, spec.MaxDeletions
			for _, name := range names {
				if fields := edited(rng, name, nil, false); rng.IntN(5) > 0 {
					files["live/"+name+".yaml"] = manifestOf(name, fields)
					w.hotfix(name, nil, fields)
				}
			}
			w.Commit(files)
			w.start().Settle()

			for round := range 2 {
				w.suspend()
				tree, live := w.workTree(), w.clusterSide(t)
				documents, paths := w.gitSide()
				for _, name := range names {
					if rng.IntN(2) == 0 {
						w.hotfix(name, live[name], edited(rng, name, live[name], false))
					}
					if paths[name] == "" {
						paths[name] = "live/" + name + ".yaml"
					}
					if fields := edited(rng, name, documents[name], true); rng.IntN(2) == 0 {
						continue
					} else if fields == nil {
						tree.write(data{paths[name]: ""})
					} else {
						tree.write(data{paths[name]: manifestOf(name, fields)})
					}
				}
				live = w.clusterSide(t)
				report := tree.plan()
				plan := printed(t, report)
				t.Log(report.Text(false))
				require.NotEmpty(t, plan)
				if round == 0 {
					require.ElementsMatch(t, plan, printed(t, tree.plan(withoutStoredBase...)), "with an inferred base")
				}
				require.Equal(t, live, w.clusterSide(t), "a plan changes nothing")

				w.suspended(func() {
					tree.push()
					documents, _ = w.gitSide()
				})
				w.Status(func(c *assert.CollectT, s v1alpha1.GitTargetStatus) {
					assert.Equal(c, w.Target.Generation, s.ObservedGeneration)
				})
				w.Settle()
				committed, _ := w.gitSide()
				w.Status(func(c *assert.CollectT, s v1alpha1.GitTargetStatus) {
					did := slices.Concat(happened("cluster", live, w.clusterSide(c)), happened("git", documents, committed), reported(s.SyncStatus))
					assert.Equal(c, slices.Sorted(slices.Values(plan)), slices.Sorted(slices.Values(did)))
				})
			}
		})
	}
}
