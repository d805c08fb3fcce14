package bed

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
)

// Kubelet stands in for the kubelets. It writes the status of every pod, and runs nothing.
//
// An image with "missing" in its name cannot be pulled, one with "crash" exits with an error, and one with "slow" never gets ready.
// Any other becomes Ready, or succeeds if the pod is meant to end.
type Kubelet struct {
	cancel context.CancelFunc
	done   chan struct{}
}

// StartKubelet starts one. Pods need no node, so no scheduler has to run.
func (c *Cluster) StartKubelet() (*Kubelet, error) {
	clients, err := kubernetes.NewForConfig(c.Config)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	run := func(o any) {
		pod := o.(*corev1.Pod).DeepCopy()
		if status := podStatus(pod); pod.DeletionTimestamp == nil && pod.Status.Phase == corev1.PodPending &&
			!equality.Semantic.DeepEqual(status.ContainerStatuses, pod.Status.ContainerStatuses) {
			pod.Status = status
			// After a conflict, the newer pod comes by too.
			_ = c.Client.Status().Update(ctx, pod)
		}
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(clients.CoreV1().RESTClient(), "pods", "", fields.Everything()),
		ObjectType:    &corev1.Pod{},
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: run, UpdateFunc: func(_, o any) { run(o) }},
	})
	k := &Kubelet{cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(k.done)
		informer.RunWithContext(ctx)
	}()
	return k, nil
}

// Stop ends it. A second call does nothing.
func (k *Kubelet) Stop() {
	k.cancel()
	<-k.done
}

func podStatus(pod *corev1.Pod) corev1.PodStatus {
	ends := pod.Spec.RestartPolicy != corev1.RestartPolicyAlways
	status := corev1.PodStatus{Phase: corev1.PodRunning, QOSClass: pod.Status.QOSClass}
	if ends {
		status.Phase = corev1.PodSucceeded
	}
	ready := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: pod.CreationTimestamp}
	for _, c := range pod.Spec.Containers {
		s := corev1.ContainerStatus{Name: c.Name, Image: c.Image}
		switch crashes := strings.Contains(c.Image, "crash"); {
		case strings.Contains(c.Image, "missing"):
			status.Phase = corev1.PodPending
			s.State.Waiting = &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff", Message: fmt.Sprintf("Back-off pulling image %q", c.Image)}
		case strings.Contains(c.Image, "slow"):
			status.Phase, s.State.Running = corev1.PodRunning, &corev1.ContainerStateRunning{}
		case crashes && pod.Spec.RestartPolicy == corev1.RestartPolicyNever:
			status.Phase, s.State.Terminated = corev1.PodFailed, &corev1.ContainerStateTerminated{ExitCode: 1, Reason: "Error"}
		case crashes:
			status.Phase = corev1.PodRunning
			s.State.Waiting = &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff", Message: "back-off 10s restarting failed container"}
		case ends:
			s.State.Terminated = &corev1.ContainerStateTerminated{Reason: "Completed"}
		default:
			s.Ready, s.State.Running = true, &corev1.ContainerStateRunning{}
		}
		if !s.Ready {
			ready.Status = corev1.ConditionFalse
		}
		status.ContainerStatuses = append(status.ContainerStatuses, s)
	}
	status.Conditions = []corev1.PodCondition{ready}
	return status
}
