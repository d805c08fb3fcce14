# Posts what a pull request would change as a comment on it. Copy this to .github/workflows/ of the repository
# that backflow syncs; docs/plan.md says what the kubeconfig needs.
name: plan

on:
  # Not pull_request_target, which would give the secrets to forks.
  pull_request:
    branches: [main]
    paths: ["live/**"]

permissions: {}

concurrency:
  group: plan-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  plan:
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    timeout-minutes: 15
    # It has the secret KUBECONFIG. Give it required reviewers unless all who can push a branch may use that.
    environment: plan
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/setup-go@v6
        with:
          go-version: stable
          cache: false
      # Pin this to the daemon's version. It is built before the checkout, so that no file of the pull request has a say.
      - run: CGO_ENABLED=0 go install github.com/backflow-dev/backflow/cmd/backflow@latest
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          # The commit that the cluster has synced must be there.
          fetch-depth: 0
      - id: plan
        env:
          KUBECONFIG_TEXT: ${{ secrets.KUBECONFIG }}
        run: |
          umask 077
          trap 'rm -f "$RUNNER_TEMP/kubeconfig"' EXIT
          printenv KUBECONFIG_TEXT > "$RUNNER_TEMP/kubeconfig"
          status=0
          backflow plan --target live -n backflow-system --kubeconfig "$RUNNER_TEMP/kubeconfig" -o markdown > "$RUNNER_TEMP/plan.md" || status=$?
          echo "status=$status" >> "$GITHUB_OUTPUT"
          # 0 and 1 pass. A conflict, a refusal or an error fails the check.
          test "$status" -le 1
      - name: comment
        if: ${{ !cancelled() && steps.plan.outputs.status != '' }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          cd "$RUNNER_TEMP"
          run="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID"
          if [ ! -s plan.md ]; then
            echo "backflow plan failed: $run" > comment.md
          elif [ "$(wc -c < plan.md)" -gt 65000 ]; then
            { head -n 4 plan.md; echo "It is too long for a comment. All of it is attached to $run"; } > comment.md
          else
            cp plan.md comment.md
          fi
          gh pr comment "$NUMBER" --repo "$GITHUB_REPOSITORY" --body-file comment.md --edit-last --create-if-none
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() && steps.plan.outputs.status != '' }}
        with:
          name: plan
          path: ${{ runner.temp }}/plan.md
