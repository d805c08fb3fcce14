package controller

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/git"
	"github.com/backflow-dev/backflow/internal/status"
)

var goldTier = labels.Set{"tier": "gold"}

func refusalReason(p *status.Problem) string {
	if p == nil {
		return ""
	}
	return p.Reason
}

func TestGrantBranch(t *testing.T) {
	const teamA = `[{namespaces: [a], branches: ["a/*", "v1.0"]}, {namespaces: [b], branches: [main]}]`
	for name, c := range map[string]struct {
		grants, namespace string
		branch, parent    v1alpha1.BranchName
		want              string
	}{
		"omitted admits its own namespace":   {`null`, "own", "any", "", ""},
		"omitted admits no other":            {`null`, "a", "any", "", ReasonNamespaceNotAuthorized},
		"empty admits no one":                {`[]`, "own", "any", "", ReasonNamespaceNotAuthorized},
		"a list replaces the default":        {teamA, "own", "main", "", ReasonNamespaceNotAuthorized},
		"a star crosses slashes":             {teamA, "a", "a/x/y", "", ""},
		"a pattern is anchored at its start": {teamA, "a", "xa/x", "", ReasonBranchNotAllowed},
		"a pattern is anchored at its end":   {teamA, "a", "v1.0.1", "", ReasonBranchNotAllowed},
		"a dot is a dot":                     {teamA, "a", "v1x0", "", ReasonBranchNotAllowed},
		"another's grant does not count":     {teamA, "a", "main", "", ReasonBranchNotAllowed},
		"the parent needs a grant":           {teamA, "a", "a/x", "main", ReasonBranchNotAllowed},
		"grants add up":                      {`[{namespaces: [a], branches: [x]}, {namespaceSelector: {}, branches: [main]}]`, "a", "x", "main", ""},
		"a selector matches":                 {`[{namespaceSelector: {matchLabels: {tier: gold}}}]`, "a", "any", "", ""},
		"a selector does not match":          {`[{namespaceSelector: {matchLabels: {tier: tin}}}]`, "a", "any", "", ReasonNamespaceNotAuthorized},
		"a broken selector admits no one":    {`[{namespaceSelector: {matchExpressions: [{key: tier, operator: Near}]}}]`, "a", "any", "", ReasonNamespaceNotAuthorized},
	} {
		t.Run(name, func(t *testing.T) {
			p := &v1alpha1.GitProvider{ObjectMeta: metav1.ObjectMeta{Namespace: "own"}}
			require.NoError(t, yaml.UnmarshalStrict([]byte(c.grants), &p.Spec.AllowedGitBranches))
			b := &v1alpha1.GitBranch{ObjectMeta: metav1.ObjectMeta{Namespace: c.namespace}, Spec: v1alpha1.GitBranchSpec{Branch: c.branch, ParentBranch: c.parent}}
			assert.Equal(t, c.want, refusalReason(grantBranch(p, b, goldTier)))
		})
	}
}

func TestGrantTarget(t *testing.T) {
	const teamA = `[{namespaces: [a], paths: [teams/a]}, {namespaces: [b], paths: [teams/b]}]`
	for name, c := range map[string]struct{ grants, namespace, path, want string }{
		"omitted admits its own namespace": {`null`, "own", ".", ""},
		"omitted admits no other":          {`null`, "a", "live", ReasonNamespaceNotAuthorized},
		"empty admits no one":              {`[]`, "own", "live", ReasonNamespaceNotAuthorized},
		"the folder":                       {teamA, "a", "teams/a", ""},
		"below it":                         {teamA, "a", "./teams/a/x/", ""},
		"above it":                         {teamA, "a", "teams", ReasonPathNotAllowed},
		"the root":                         {teamA, "a", ".", ReasonPathNotAllowed},
		"a longer name":                    {teamA, "a", "teams/ab", ReasonPathNotAllowed},
		"another's folder":                 {teamA, "a", "teams/b", ReasonPathNotAllowed},
		"a selector without paths":         {`[{namespaceSelector: {matchLabels: {tier: gold}}}]`, "a", ".", ""},
		"a broken folder admits nothing":   {`[{namespaces: [a], paths: [".."]}]`, "a", "live", ReasonPathNotAllowed},
	} {
		t.Run(name, func(t *testing.T) {
			b := &v1alpha1.GitBranch{ObjectMeta: metav1.ObjectMeta{Namespace: "own"}}
			require.NoError(t, yaml.UnmarshalStrict([]byte(c.grants), &b.Spec.AllowedGitTargets))
			path, err := git.ParsePath(c.path)
			require.NoError(t, err)
			assert.Equal(t, c.want, refusalReason(grantTarget(b, c.namespace, path, goldTier)))
		})
	}
}
