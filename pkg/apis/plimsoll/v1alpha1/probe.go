package v1alpha1

import "k8s.io/apimachinery/pkg/util/intstr"

// Probe is an HTTP GET to each of a role's running pods. It carries no credentials, and follows no redirect.
type Probe struct {
	// port is the number or the name of a TCP port that a container of the pod declares.
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 1 && self <= 65535 : size(self) >= 1 && size(self) <= 15",message="must be a number from 1 to 65535, or the name of a port"
	Port intstr.IntOrString `json:"port"`

	// path may end in a query.
	// +kubebuilder:default="/"
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:Pattern=`^/[A-Za-z0-9/_.~:,=+-]*(\?[A-Za-z0-9/_.~:,=+&%*-]*)?$`
	// +kubebuilder:validation:XValidation:rule="!self.contains('..')",message="must not contain .."
	// +optional
	Path string `json:"path,omitempty"`

	// scheme is HTTP, or HTTPS with a certificate that is not verified.
	// +kubebuilder:default=HTTP
	// +optional
	Scheme ProbeScheme `json:"scheme,omitempty"`

	// format is JSON, or Prometheus for its text format. Expressions see that as a map from the name
	// of a series to a list of labels and value.
	// +kubebuilder:default=JSON
	// +optional
	Format ProbeFormat `json:"format,omitempty"`
}

// ProbeScheme says whether a probe uses TLS.
// +kubebuilder:validation:Enum=HTTP;HTTPS
type ProbeScheme string

// The values of ProbeScheme.
const (
	ProbeHTTP  ProbeScheme = "HTTP"
	ProbeHTTPS ProbeScheme = "HTTPS"
)

// ProbeFormat says how an answer is read.
// +kubebuilder:validation:Enum=JSON;Prometheus
type ProbeFormat string

// The values of ProbeFormat.
const (
	ProbeJSON       ProbeFormat = "JSON"
	ProbePrometheus ProbeFormat = "Prometheus"
)

// Precondition must be true for a step to be taken.
type Precondition struct {
	// rule is a CEL expression over step, answers, related, workload, autoscaler, owner and cluster.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4096
	Rule string `json:"rule"`

	// message is one sentence on what is the matter while the rule is false. Refusals quote it.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Message string `json:"message,omitempty"`
}
