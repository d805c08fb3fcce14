package preview

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// readOnly sends no request that could change the cluster, whatever the daemon's code asks for.
type readOnly struct{ next http.RoundTripper }

func (t readOnly) RoundTrip(r *http.Request) (*http.Response, error) {
	if !changesNothing(r) {
		return nil, fmt.Errorf("a plan sends no %s that is not a dry run", r.Method)
	}
	return t.next.RoundTrip(r)
}

func changesNothing(r *http.Request) bool {
	switch {
	case r.Method == http.MethodGet:
		return true
	case r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"):
		return true
	case r.Method != http.MethodDelete:
		return r.URL.Query().Get("dryRun") == metav1.DryRunAll
	case r.GetBody == nil:
		return false
	}
	// A deletion has its options in its body.
	var options metav1.DeleteOptions
	body, err := r.GetBody()
	return err == nil && json.NewDecoder(body).Decode(&options) == nil && slices.Contains(options.DryRun, metav1.DryRunAll)
}
