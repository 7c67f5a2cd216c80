# shellcheck shell=bash source-path=SCRIPTDIR
# The manifest's pod, as a static pod of a kubelet on containerd.
. ./expect.sh

pods=/etc/kubernetes/manifests
config_map=/srv/config-map

k8s() { ctr --namespace k8s.io "$@"; }
status() { node -e 'fetch("http://127.0.0.1:10255/pods").then(r => r.text()).then(console.log)' | jq -er ".items[0].status | $1"; }
# running NAME FIELD prints the id or pid of the pod's running container of that name.
running() {
	runc --root /run/containerd/runc/k8s.io list --format json |
		jq -er --arg name "$1" '.[] | select(.status == "running" and .annotations["io.kubernetes.cri.container-name"] == $name).'"$2"
}
trap 'systemctl stop kubelet' EXIT

# publish FILE updates the rules as a kubelet updates a ConfigMap's volume: by swapping a link to a folder.
publish() {
	local folder
	folder=$(mktemp --directory --tmpdir=$config_map ..XXXX)
	cp "$1" "$folder/rules.json"
	ln -s "${folder##*/}" $config_map/..data_tmp
	mv -T $config_map/..data_tmp $config_map/..data
	ln -sf ..data/rules.json $config_map/rules.json
}

new_project
build_image
docker save denyfs:local >/tmp/denyfs.tar
for archive in /tmp/denyfs.tar /share/debian.tar /share/pause.tar; do
	k8s images import $archive >/dev/null
done
mkdir -p $pods $config_map
publish $rules

# With no API server there is no claim, ConfigMap or pod network, so the host's folders and network stand in.
sed -e '1,/^---$/d' -e 's/^spec:$/&\n  hostNetwork: true/' \
	-e "/persistentVolumeClaim:/{N;s|persistent.*|hostPath: {path: $project}|}" \
	-e "/configMap:/{N;s|configMap.*|hostPath: {path: $config_map}|}" /share/checkout/deploy/kubernetes.yaml >$pods/agent.yaml
cat >/etc/kubernetes/kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
staticPodPath: $pods
cgroupDriver: systemd
enableServer: false
address: 127.0.0.1
readOnlyPort: 10255
authentication: {webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
evictionHard: {memory.available: 10Mi}
END
kubelet --version
systemd-run --quiet --collect --unit kubelet kubelet --config /etc/kubernetes/kubelet.yaml

await running agent id
attach k8s tasks exec --exec-id check "$(running agent id)" sh
expect "the agent starts only once the view serves" 'in main.go' in_view 'cat main.go'
expect_view
expect "refusals are in the sidecar's log" '*migrations/002.sql*' sh -c 'cat /var/log/pods/*/denyfs/*.log'
expect_live_rules $rules publish

kill -KILL "$(running denyfs pid)"
expect_view_again "after kill -9"
await status '.initContainerStatuses[0].restartCount > 0'
expect "the agent was not restarted" 0 status '.containerStatuses[0].restartCount'

rm $pods/agent.yaml
await sh -c '! ls /var/lib/kubelet/pods/*'
expect "the deleted pod leaves no mount" '' findmnt --types fuse.denyfs
expect "and the project is whole" $'in main.go\nin secrets/db.txt' cat $project/main.go $project/secrets/db.txt
