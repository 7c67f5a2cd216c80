// Package deploy checks the files in deploy/ against the definitions that Compose
// and Kubernetes publish. It is a module of its own, to keep them out of denyfs's go.mod.
package deploy

import (
	"os"
	"strings"
	"testing"

	"github.com/compose-spec/compose-go/v2/loader"
	"github.com/compose-spec/compose-go/v2/types"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
)

func TestComposeFile(t *testing.T) {
	// Loading validates against the Compose specification's JSON Schema.
	project, err := loader.LoadWithContext(t.Context(), types.ConfigDetails{
		WorkingDir:  "../../deploy",
		ConfigFiles: []types.ConfigFile{{Filename: "../../deploy/compose.yaml"}},
		Environment: types.Mapping{"PROJECT": "/project", "VIEW": "/view"},
	})
	if err != nil {
		t.Fatal(err)
	}
	got := project.Services["agent"].Volumes
	if len(got) != 1 || got[0].Source != "/view" || !got[0].ReadOnly || got[0].Bind.Propagation != types.PropagationRSlave {
		t.Errorf("the agent must have only the mount's parent, as a read-only slave: %+v", got)
	}
}

func TestKubernetesManifest(t *testing.T) {
	pod := decodePod(t)
	sidecar := pod.Spec.InitContainers[0]
	if *sidecar.RestartPolicy != corev1.ContainerRestartPolicyAlways || sidecar.StartupProbe == nil {
		t.Error("the agent must wait for the sidecar's mount")
	}
	if view := sidecar.VolumeMounts[1]; view.Name != "view" || *view.MountPropagation != corev1.MountPropagationBidirectional {
		t.Errorf("the sidecar's mount must propagate: %+v", view)
	}
	got := pod.Spec.Containers[0].VolumeMounts
	if len(got) != 1 || got[0].Name != "view" || !got[0].ReadOnly || *got[0].MountPropagation != corev1.MountPropagationHostToContainer {
		t.Errorf("the agent must have only the mount's parent, as a read-only slave: %+v", got)
	}
}

// decodePod decodes every document, refusing unknown and repeated fields, and returns the Pod.
func decodePod(t *testing.T) (pod *corev1.Pod) {
	manifest, err := os.ReadFile("../../deploy/kubernetes.yaml")
	if err != nil {
		t.Fatal(err)
	}
	scheme := runtime.NewScheme()
	if err := corev1.AddToScheme(scheme); err != nil {
		t.Fatal(err)
	}
	decoder := serializer.NewCodecFactory(scheme, serializer.EnableStrict).UniversalDeserializer()
	for document := range strings.SplitSeq(string(manifest), "\n---\n") {
		object, _, err := decoder.Decode([]byte(document), nil, nil)
		if err != nil {
			t.Fatal(err)
		}
		if found, ok := object.(*corev1.Pod); ok {
			pod = found
		}
	}
	return pod
}
