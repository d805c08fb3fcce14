package helm

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/backflow-dev/backflow/internal/object"
	"github.com/backflow-dev/backflow/internal/source/helm/release"
	"github.com/backflow-dev/backflow/internal/source/helm/render"
)

// rendering is what a chart gives for one request.
type rendering struct {
	request render.Request
	result  *render.Result
	// objects are those that are installed, each with the namespace that it belongs in.
	objects map[object.Key]object.Content
	// variants has those that turn out otherwise with another seed and other secret values.
	variants map[object.Key]object.Content
	volatile map[object.Key][]object.Path
	// secrets are the values of the Secrets that it rendered or looked up.
	secrets []string
	// matched is the last revision whose manifest was found to be this.
	matched *release.Installed
	// err is the chart's fault, and leaves the rest empty.
	err error
	// expires, unless zero, is when to render again.
	expires time.Time
	// solved has the latest searches, as an edit that waits is drafted again after each commit.
	solved []search
}

// A chart that passed a limit on a busy machine may not the next time, but each try keeps the target waiting.
const limitRetry = 10 * time.Minute

func (r *rendering) hasRandomName(key object.Key) bool {
	return slices.ContainsFunc(r.volatile[key], func(path object.Path) bool { return len(path) == 0 })
}

// gitRequest asks for what Git's values give.
func gitRequest(t *tracked, capabilities render.Capabilities) render.Request {
	r := t.release
	request := newRequest(t, capabilities, gitValues(r, t.installed))
	secret := r.SecretPaths()
	if t.installed != nil {
		secret = slices.Concat(secret, t.installed.unknown)
	}
	request.SecretValues = overlay(nil, request.Values, secret)
	if r.Delivery == release.Applied {
		request.Seed, request.CRDs = t.seed, !r.SkipCRDs
	}
	return request
}

// installedRequest asks for what Helm should have rendered last.
func installedRequest(t *tracked, capabilities render.Capabilities) render.Request {
	request := newRequest(t, capabilities, t.installed.Values)
	request.SecretValues = overlay(nil, request.Values, secretKeys(t.release, t.installed))
	return request
}

func newRequest(t *tracked, capabilities render.Capabilities, values object.Map) render.Request {
	r := t.release
	if capabilities.KubeVersion = cmp.Or(r.KubeVersion, capabilities.KubeVersion); r.APIVersions != nil {
		capabilities.APIVersions = r.APIVersions
	}
	capabilities.Template = r.Delivery == release.ArgoCD
	request := render.Request{Name: r.Name, Namespace: r.Namespace, Values: values, Capabilities: capabilities, SkipSchema: r.SkipSchema}
	if t.installed != nil {
		request.Revision = t.installed.renderedAs()
		request.Upgrade = request.Revision > 1
	}
	return request
}

// renderCache has the renders of one release that its last load used, and those that this one has.
type renderCache struct {
	earlier, used map[[sha256.Size]byte]*rendering
}

func (c renderCache) successor() renderCache {
	return renderCache{earlier: c.used, used: map[[sha256.Size]byte]*rendering{}}
}

// merged is for a load that failed: if it got to no render, the earlier ones are still the likeliest.
func (c renderCache) merged() renderCache {
	if len(c.used) == 0 {
		return renderCache{used: c.earlier}
	}
	return renderCache{used: maps.Clone(c.used)}
}

func (c renderCache) render(ctx context.Context, e *engine, request render.Request) (*rendering, error) {
	text, err := json.Marshal([]any{e.chart.Digest, e.release.Fingerprint(), request})
	if err != nil {
		return nil, err
	}
	id := sha256.Sum256(text)
	r := cmp.Or(c.used[id], c.earlier[id])
	if r == nil || !r.expires.IsZero() && time.Now().After(r.expires) {
		switch r, err = newRendering(ctx, e, request); {
		case errors.Is(err, render.ErrLimit):
			r = &rendering{err: err, expires: time.Now().Add(limitRetry)}
		case isChartFault(err) && !e.lookedUp:
			r = &rendering{err: err}
		case err != nil:
			return nil, err
		}
	}
	c.used[id] = r
	return r, r.err
}

func isChartFault(err error) bool {
	_, is := errors.AsType[*render.Error](err)
	return is
}

func newRendering(ctx context.Context, e *engine, request render.Request) (_ *rendering, err error) {
	r := &rendering{request: request, variants: map[object.Key]object.Content{}}
	if r.result, r.volatile, err = e.renderWithVolatile(ctx, request); err != nil {
		return nil, err
	}
	r.objects, r.secrets = e.objects(r.result), slices.Clone(r.result.Secrets)
	for key, content := range r.objects {
		if key.IsSecret() {
			r.secrets = append(r.secrets, render.SecretTexts(content.Object())...)
		}
	}
	if !r.result.Seeded && len(request.SecretValues) == 0 {
		return r, nil
	}
	other := request
	other.Seed, other.SkipSchema, other.SecretValues = request.Seed.Other(), true, scramble(request.SecretValues)
	if request.Seed != (render.Seed{}) {
		// With the public seed, a variant changes only when more than the random numbers do.
		other.Seed = render.Seed{}
	}
	other.Values = overlay(request.Values, other.SecretValues, leaves(other.SecretValues))
	result, err := e.Render(ctx, other)
	if isChartFault(err) && len(request.SecretValues) > 0 {
		// A template refuses a scrambled value.
		other.Values, other.SecretValues = request.Values, request.SecretValues
		result, err = e.Render(ctx, other)
	}
	if err != nil {
		return nil, err
	}
	variants, secrets := e.objects(result), texts(request.SecretValues)
	for key, content := range r.objects {
		variant := variants[key]
		if variant == "" || object.Equal(other.SecretValues, request.SecretValues) && secrets != nil {
			// Where scrambling shows nothing, only the text can.
			variant = blank(cmp.Or(variant, content), secrets)
		}
		if variant != content {
			r.variants[key] = variant
		}
	}
	return r, nil
}
