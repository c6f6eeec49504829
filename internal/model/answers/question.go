// Package answers says where a role's probe may go, and reads what comes back. It does no I/O.
//
// An answer is the product's, and whoever reads a refusal may have no right to it. So no error here quotes one.
package answers

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// Question is a probe for one pod.
type Question struct {
	Namespace, Pod string
	UID            types.UID
	Address        netip.AddrPort
	// Scheme is http or https.
	Scheme, Path string
	Format       plimsoll.ProbeFormat
	// Barred, if not empty, says why the pod is not to be asked.
	Barred string
}

// String gives the request, as people read it.
func (q Question) String() string {
	if q.Barred != "" {
		return "nothing"
	}
	return fmt.Sprintf("GET %s://%s%s", q.Scheme, q.Address, q.Path)
}

// Reply is what came of a Question.
type Reply struct {
	Question
	// Value is what JSON decodes to, or Metrics. It is shared, and must not be changed.
	Value any
	// Silence, if not empty, says what the pod did in place of answering, such as "did not answer within 1s".
	Silence string
}

// Round is the replies of a role's pods, asked side by side.
type Round struct {
	Began   time.Time
	Replies []Reply
	// Unknown, if not empty, says why none of them counts.
	Unknown string
}

// Asker puts questions to pods. A Round that it returns may be used until the context ends.
type Asker interface {
	// Ask always asks, and Recall never does: it gives a Round of the last few seconds, or nil.
	Ask(context.Context, []Question) *Round
	Recall(context.Context, []Question) *Round
}

// For gives a probe's question to one pod. It reports false if the pod does not run, or the container with the port does not.
func For(probe *plimsoll.Probe, pod *corev1.Pod) (Question, bool) {
	q := Question{
		Namespace: pod.Namespace, Pod: pod.Name, UID: pod.UID, Path: cmp.Or(probe.Path, "/"), Format: probe.Format,
		Scheme: strings.ToLower(string(cmp.Or(probe.Scheme, plimsoll.ProbeHTTP))),
	}
	container, port := declared(pod, probe.Port)
	stopped := func(c corev1.ContainerStatus) bool { return c.Name == container && c.State.Running == nil }
	if pod.Status.Phase != corev1.PodRunning || slices.ContainsFunc(slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses), stopped) {
		return q, false
	}
	switch ip, err := netip.ParseAddr(pod.Status.PodIP); {
	case pod.Spec.HostNetwork:
		q.Barred = "it is on the host's network"
	case port == 0:
		q.Barred = "it declares no TCP port " + probe.Port.String()
	case err != nil:
		q.Barred = "it has no address"
	default:
		q.Address = netip.AddrPortFrom(ip.Unmap(), port)
	}
	return q, true
}

// declared finds a port among those of a pod's containers and sidecars. It gives 0 if there is none.
func declared(pod *corev1.Pod, port intstr.IntOrString) (container string, number uint16) {
	sidecars := slices.DeleteFunc(slices.Clone(pod.Spec.InitContainers), func(c corev1.Container) bool { return c.RestartPolicy == nil })
	for _, c := range slices.Concat(pod.Spec.Containers, sidecars) {
		for _, p := range c.Ports {
			if cmp.Or(p.Protocol, corev1.ProtocolTCP) == corev1.ProtocolTCP && (port == intstr.FromInt32(p.ContainerPort) || p.Name != "" && port == intstr.FromString(p.Name)) {
				return c.Name, uint16(p.ContainerPort)
			}
		}
	}
	return "", 0
}

// Forbidden says why the question must not be sent, or returns "".
func (q Question) Forbidden(loopback bool) string {
	if ip := q.Address.Addr(); q.Barred == "" && !ip.IsGlobalUnicast() && (!loopback || !ip.IsLoopback()) {
		return "its address is a loopback, link-local or other special one"
	}
	return q.Barred
}
