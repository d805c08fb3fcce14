package exposure

import (
	"testing"

	"github.com/backflow-dev/backflow/api/network/v1alpha1"
)

func TestStatusFollowsTheService(t *testing.T) {
	for _, backend := range []string{"metallb", "cilium", "robotlb", "external"} {
		t.Run(backend, func(t *testing.T) {
			f := fixture{t}
			service, exposure := f.expose(f.namespace("a"), "web", f.class("backend: "+backend+`, addresses: [192.0.2.0/28, "2001:db8::1"]`))
			f.has(exposure, "status.resolvedBackend", "%s", backend)

			f.assign(service, `{ip: 192.0.2.3}, {ip: "2001:db8::1"}`)
			f.reason(exposure, ready, "192.0.2.3")
			f.has(exposure, "status.assignedIPs", `[192.0.2.3, "2001:db8::1"]`)
			f.quietPass()

			f.assign(service, "{ip: 203.0.113.1}")
			f.reason(exposure, reasonAddressOutsideClass, "203.0.113.1")
			f.assign(service, "")
			f.reason(exposure, reasonAddressPending)
			f.has(exposure, "status.assignedIPs", "null")
		})
	}
}

func TestCloudHostname(t *testing.T) {
	f := fixture{t}
	ns, class := f.namespace("a"), f.class("backend: external")
	f.assign(f.service(ns, "web", "type: LoadBalancer, loadBalancerClass: example.com/set-by-webhook"), "{hostname: lb.example.com}")
	exposure := f.exposure(ns, "web", class.GetName())
	f.reason(exposure, ready, "lb.example.com")
	f.has(exposure, "status.assignedHostnames", "[lb.example.com]")
	f.gone(rendered("metallb", class))
	f.gone(rendered("cilium", class))
}

func TestMigrationFromExternalIPs(t *testing.T) {
	f := fixture{t}
	ns, class := f.namespace("a"), f.class("backend: externalIPs"+addresses)
	service, exposure := f.service(ns, "web", ""), f.exposure(ns, "web", class.GetName())
	f.reason(exposure, reasonAddressPending, "set spec.externalIPs")
	f.patch(service, "spec: {externalIPs: [192.0.2.3]}")
	f.reason(exposure, ready, "192.0.2.3")
	f.quietPass()

	f.patch(class, "spec: {backend: metallb}")
	f.reason(exposure, reasonServiceNotLoadBalancer, "set spec.type to LoadBalancer", "spec.externalIPs: remove")
	f.patch(service, "spec: {type: LoadBalancer}")
	f.reason(exposure, reasonAddressPending)
	f.assign(service, "{ip: 192.0.2.3}")
	f.reason(exposure, ready, "spec.externalIPs: remove")
}

func TestReasonsInOrder(t *testing.T) {
	f := fixture{t}
	ns := f.namespace("a")
	exposure := f.exposure(ns, "web", "")
	f.reason(exposure, reasonServiceNotFound, "spec.serviceRef.name")
	service := f.service(ns, "web", "")
	f.reason(exposure, reasonClassNotFound, v1alpha1.DefaultClassAnnotation)

	class := f.class("backend: metallb, loadBalancerClass: example.com/lb, namespaceSelector: {matchLabels: {edge: allowed}}" + addresses)
	pool, announcer := rendered("metallb", class)
	f.annotate(class, v1alpha1.DefaultClassAnnotation, "true")
	f.reason(exposure, reasonNamespaceNotAllowed, "edge=allowed")
	f.patch(ns, "metadata: {labels: {edge: allowed}}")
	f.reason(exposure, reasonServiceNotLoadBalancer)
	f.patch(service, "spec: {type: LoadBalancer}")
	f.reason(exposure, reasonLoadBalancerClassMismatch, "example.com/lb")
	f.gone(pool, announcer)

	f.patch(class, "spec: {loadBalancerClass: null}")
	f.reason(exposure, reasonAddressPending)
	f.openTo(pool, "web", ns)
}

func TestOnlyRevocationTakesALiveAddress(t *testing.T) {
	forPoolBackends(t, func(f fixture, backend string) {
		ns := f.namespace("a")
		class, second := f.class("backend: "+backend+addresses), f.class("backend: external")
		f.annotate(class, v1alpha1.DefaultClassAnnotation, "true")
		service, exposure := f.service(ns, "web", "type: LoadBalancer"), f.exposure(ns, "web", "")
		f.assign(service, "{ip: 192.0.2.3}")
		f.reason(exposure, ready)
		// An exposure keeps its place by its status, which the controller must have read back.
		f.pass()
		pool, announcer := rendered(backend, class)
		f.openTo(pool, "web", ns)
		stays := func(reason string) {
			f.reason(exposure, reason)
			f.pass()
			f.has(pool, "metadata.resourceVersion", "%q", pool.GetResourceVersion())
		}

		f.annotate(second, v1alpha1.DefaultClassAnnotation, "true")
		stays(reasonAmbiguousDefaultClass)
		f.patch(exposure, "spec: {exposureClassName: misspelt}")
		stays(reasonClassNotFound)
		f.patch(exposure, "spec: {exposureClassName: %s}", class.GetName())
		f.patch(class, "spec: {loadBalancerClass: example.com/misspelt}")
		stays(reasonLoadBalancerClassMismatch)

		f.patch(class, "spec: {namespaceSelector: {matchLabels: {edge: allowed}}}")
		f.reason(exposure, reasonNamespaceNotAllowed)
		f.gone(pool, announcer)
	})
}

func TestPublicAndPrivateInOneNamespace(t *testing.T) {
	forPoolBackends(t, func(f fixture, backend string) {
		ns := f.namespace("a")
		public, private := f.class("backend: "+backend+addresses), f.class("backend: "+backend+", addresses: [10.0.0.0/28]")
		publicPool, _ := rendered(backend, public)
		privatePool, _ := rendered(backend, private)
		web, webExposure := f.expose(ns, "web", public)
		f.assign(web, "{ip: 192.0.2.3}")
		f.reason(webExposure, ready)
		db, dbExposure := f.service(ns, "db", "type: LoadBalancer"), f.exposure(ns, "db", private.GetName())

		if backend == "metallb" {
			f.reason(dbExposure, reasonClassConflict, "Service db could draw", privatePool.GetName())
			f.has(publicPool, "spec.autoAssign", "false")
			f.annotate(db, metalLBPoolAnnotation, privatePool.GetName())
			f.reason(dbExposure, reasonClassConflict, "Service web", publicPool.GetName())
			f.gone(privatePool)
			f.annotate(web, metalLBPoolAnnotation, publicPool.GetName())
		}
		f.reason(dbExposure, reasonAddressPending)
		f.reason(webExposure, ready)
		f.openTo(publicPool, "web", ns)
		f.openTo(privatePool, "db", ns)
	})
}
