package exposure

import (
	"fmt"
	"net/netip"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/backflow-dev/backflow/api/network/v1alpha1"
	"github.com/backflow-dev/backflow/internal/status"
)

// driver is what differs between backends.
type driver interface {
	// check says why the backend would ignore the Service, or returns nil.
	check(c *class, svc *corev1.Service) *status.Problem
	// assigned returns the addresses that the Service has from the backend.
	assigned(svc *corev1.Service) []netip.Addr
	// advice says what to do about a Service without an address of the class.
	advice(c *class) string
}

// poolDriver is a backend that draws from a pool which backflow renders.
type poolDriver interface {
	driver
	kinds() (pool, announcer string)
	poolSpec(c *class) map[string]any
	announcerSpec(c *class) map[string]any
	// scopesByName says that a pool can select Services by name as well as by namespace.
	scopesByName() bool
	// request returns the pool or the addresses that the Service asks for.
	request(svc *corev1.Service) request
}

// driverFor returns nil for a backend that only a newer CRD knows.
func driverFor(name v1alpha1.Backend) driver {
	switch name {
	case v1alpha1.BackendMetalLB:
		return metalLB{}
	case v1alpha1.BackendCilium:
		return cilium{}
	case v1alpha1.BackendExternalIPs:
		return externalIPs{}
	case v1alpha1.BackendRobotLB:
		return cloud{controller: "RobotLB"}
	case v1alpha1.BackendExternal:
		return cloud{controller: "the cloud's load balancer controller"}
	}
	return nil
}

// request is a Service's own choice among the pools that are open to it.
type request struct {
	pool  string
	addrs []netip.Addr
}

func (r request) empty() bool { return r.pool == "" && len(r.addrs) == 0 }

func (r request) permits(c *class) bool {
	return (r.pool == "" || r.pool == c.poolName()) && (len(r.addrs) == 0 || c.blocks.containsAny(r.addrs))
}

func requestedAddrs(svc *corev1.Service, annotations ...string) []netip.Addr {
	return parseAddrs(append(strings.Split(firstAnnotation(svc, annotations...), ","), svc.Spec.LoadBalancerIP))
}

func firstAnnotation(svc *corev1.Service, keys ...string) string {
	for _, key := range keys {
		if value, ok := svc.Annotations[key]; ok {
			return value
		}
	}
	return ""
}

// loadBalancer is the part of a driver that all backends for Services of type LoadBalancer share.
type loadBalancer struct{}

func (loadBalancer) assigned(svc *corev1.Service) []netip.Addr {
	var texts []string
	for _, ingress := range svc.Status.LoadBalancer.Ingress {
		texts = append(texts, ingress.IP)
	}
	return parseAddrs(texts)
}

// checkLoadBalancer takes the loadBalancerClass on trust where the class names none and lenient is set.
func checkLoadBalancer(c *class, svc *corev1.Service, lenient bool) *status.Problem {
	if svc.Spec.Type != corev1.ServiceTypeLoadBalancer {
		return status.Stalled(reasonServiceNotLoadBalancer, "Service %s has type %s; set spec.type to LoadBalancer%s", svc.Name, svc.Spec.Type, migrationStep(svc))
	}
	have, want := ptr.Deref(svc.Spec.LoadBalancerClass, ""), c.spec.LoadBalancerClass
	if have == want || want == "" && lenient {
		return nil
	}
	return status.Stalled(reasonLoadBalancerClassMismatch, "class %s serves Services with %s, and Service %s has %s; choose another class, or recreate the Service, as the field cannot change",
		c.object.Name, describeLoadBalancerClass(want), svc.Name, describeLoadBalancerClass(have))
}

func describeLoadBalancerClass(name string) string {
	if name == "" {
		return "no loadBalancerClass"
	}
	return fmt.Sprintf("loadBalancerClass %q", name)
}

func migrationStep(svc *corev1.Service) string {
	if len(svc.Spec.ExternalIPs) == 0 {
		return ""
	}
	return "; it still has spec.externalIPs: remove that field once clients reach the load balancer's address"
}

// cloud is a load balancer that has addresses of its own.
type cloud struct {
	loadBalancer
	controller string
}

// check is lenient because a cloud's webhook may set the loadBalancerClass.
func (cloud) check(c *class, svc *corev1.Service) *status.Problem {
	return checkLoadBalancer(c, svc, true)
}

func (d cloud) advice(*class) string {
	return "check that " + d.controller + " is running, and read the Service's Events"
}

// externalIPs reports the addresses that the Service's author chose.
type externalIPs struct{}

func (externalIPs) check(*class, *corev1.Service) *status.Problem { return nil }

func (externalIPs) assigned(svc *corev1.Service) []netip.Addr {
	return parseAddrs(svc.Spec.ExternalIPs)
}

func (externalIPs) advice(*class) string {
	return "set spec.externalIPs on the Service to addresses of the class"
}
