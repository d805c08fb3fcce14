// Package docs checks that the manual keeps up with the code.
package docs

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const root = "../.."

var (
	reasonName = regexp.MustCompile(`^[Rr]eason`)
	// takesReason names the functions that may be given a reason as a literal.
	takesReason = regexp.MustCompile(`^(Stalled|Waiting|Warn|Event|SetCondition|Announce|find|fail|leave|stray)$`)
	camelCase   = regexp.MustCompile(`^([A-Z][a-z]*)+$`)
	metricName  = regexp.MustCompile(`backflow_[a-z_]+`)
)

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(root, path))
	require.NoError(t, err)
	return string(content)
}

// literals returns the strings of the daemon's source that match the pattern, among the expressions that pick finds.
func literals(t *testing.T, pattern *regexp.Regexp, pick func(ast.Node) []ast.Expr) map[string]bool {
	t.Helper()
	found := map[string]bool{}
	require.NoError(t, filepath.WalkDir(filepath.Join(root, "internal"), func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			for _, expression := range pick(node) {
				if literal, ok := expression.(*ast.BasicLit); ok {
					if text, _ := strconv.Unquote(literal.Value); text != "" && pattern.FindString(text) == text {
						found[text] = true
					}
				}
			}
		}
		return nil
	}))
	return found
}

func nameOf(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.Ident:
		return e.Name
	case *ast.SelectorExpr:
		return e.Sel.Name
	}
	return ""
}

func reasonsIn(node ast.Node) []ast.Expr {
	switch n := node.(type) {
	case *ast.ValueSpec:
		if reasonName.MatchString(n.Names[0].Name) {
			return n.Values
		}
	case *ast.KeyValueExpr:
		if nameOf(n.Key) == "Reason" {
			return []ast.Expr{n.Value}
		}
	case *ast.CallExpr:
		if takesReason.MatchString(nameOf(n.Fun)) {
			return n.Args
		}
	}
	return nil
}

func anyExpression(node ast.Node) []ast.Expr {
	if e, ok := node.(ast.Expr); ok {
		return []ast.Expr{e}
	}
	return nil
}

// hasRow checks for a table row that starts with the name and has no empty last cell.
func hasRow(t *testing.T, page, name string) {
	t.Helper()
	row := regexp.MustCompile("(?m)^\\| `" + name + "` \\|.*\\w[^|\n]*\\|$")
	assert.True(t, row.MatchString(read(t, page)), "%s needs a row for %s", page, name)
}

func TestEveryReasonHasItsFix(t *testing.T) {
	reasons := literals(t, camelCase, reasonsIn)
	for _, known := range []string{"BranchConflict", "ClassConflict", "LabelPatchFailed"} {
		require.Contains(t, reasons, known, "the search finds exported, unexported and literal reasons")
	}
	for reason := range reasons {
		hasRow(t, "docs/reasons.md", reason)
	}
}

func TestEveryMetricIsDescribedAndNoOtherIsUsed(t *testing.T) {
	metrics := literals(t, metricName, anyExpression)
	require.Contains(t, metrics, "backflow_pushes_total")
	for metric := range metrics {
		hasRow(t, "docs/operations.md", metric)
	}
	for _, path := range []string{"docs/operations.md", "charts/backflow/monitoring/alerts.yaml", "charts/backflow/monitoring/dashboard.json"} {
		for _, used := range metricName.FindAllString(read(t, path), -1) {
			assert.Contains(t, metrics, strings.TrimSuffix(used, "_bucket"), path)
		}
	}
}

func TestEveryAlertIsDescribed(t *testing.T) {
	alerts := regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(read(t, "charts/backflow/monitoring/alerts.yaml"), -1)
	require.NotEmpty(t, alerts)
	for _, alert := range alerts {
		hasRow(t, "docs/operations.md", alert[1])
	}
}
