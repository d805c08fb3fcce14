package cluster

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/backflow-dev/backflow/internal/health"
	"github.com/backflow-dev/backflow/internal/intent"
	"github.com/backflow-dev/backflow/internal/object"
	"github.com/backflow-dev/backflow/internal/plan"
)

// This file has the requests about objects that are deleted and created anew.

// ReadHook asks the server for an object and judges it. A watch may be behind, and may keep nothing of a generated name.
func (v *View) ReadHook(ctx context.Context, s Observation) (*intent.Live, *health.Verdict, error) {
	ctx, cancel := context.WithTimeout(ctx, podsTimeout)
	defer cancel()
	u, err := v.read(ctx, s)
	if u == nil {
		return nil, nil, err
	}
	live := intent.Summarize(u, s.Schema)
	// One that someone has asked to delete may still have ended.
	u.SetDeletionTimestamp(nil)
	return live, s.stream.check.Judge(u), nil
}

// TryCreate says by a dry run whether the server would take a document in place of the object that exists.
func (v *View) TryCreate(ctx context.Context, s Observation, doc object.Content) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	if aggregated, err := v.aggregated(ctx, s.Resource); err != nil {
		return err
	} else if aggregated {
		return plan.ErrNoDryRun
	}
	_, err := createObject(ctx, v.resource(s), writeRequest{Schema: s.Schema, Want: doc, Mark: "preview", DryRun: true})
	if apierrors.IsAlreadyExists(err) {
		// The name is checked last, after rights, validation and admission.
		return nil
	}
	return err
}
