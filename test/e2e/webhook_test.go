package e2e

import (
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/backflow-dev/backflow/api/v1alpha1"
)

// mutateConfigMaps has a real webhook apply a JSON patch to the world's ConfigMaps.
func (w *world) mutateConfigMaps(patch string) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		var review admissionv1.AdmissionReview
		if json.NewDecoder(in.Body).Decode(&review) == nil {
			review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true, Patch: []byte(patch), PatchType: new(admissionv1.PatchTypeJSONPatch)}
			_ = json.NewEncoder(out).Encode(review)
		}
	}))
	w.Cleanup(server.Close)
	w.create(&registrationv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: w.ns}, Webhooks: []registrationv1.MutatingWebhook{{
		Name: "inject.example.com", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(registrationv1.SideEffectClassNone),
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: data{"kubernetes.io/metadata.name": w.ns}},
		ClientConfig: registrationv1.WebhookClientConfig{
			URL: &server.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
		},
		Rules: []registrationv1.RuleWithOperations{{
			Operations: []registrationv1.OperationType{registrationv1.Create, registrationv1.Update},
			Rule:       registrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"configmaps"}},
		}},
	}}})
	w.eventually(func(c *assert.CollectT) {
		probe := w.configMap("probe")
		probe.Data = data{"k": "v"}
		require.NoError(c, stack.Client.Create(w.Context(), probe, client.DryRunAll))
		assert.NotEqual(c, data{"k": "v"}, probe.Data)
	})
}

func TestAMutatingWebhookCausesNoEcho(t *testing.T) {
	w := newWorld(t, v1alpha1.Both)
	w.mutateConfigMaps(`[{"op":"add","path":"/data/injected","value":"x"}]`)
	w.set("adopted", "k", "v")
	w.commit(data{"live/app.yaml": document("app", "k", "one"), "live/adopted.yaml": document("adopted", "k", "v")})
	w.start().commit(data{"live/app.yaml": document("app", "k", "two")})
	w.holds("app", data{"k": "two", "injected": "x"})
	w.stopDaemon()()
	w.settle()
	assert.Equal(t, 2, w.commits())

	w.set("app", "k", "three")
	assert.NotContains(t, w.file("live/app.yaml", "k: three"), "injected")
}
