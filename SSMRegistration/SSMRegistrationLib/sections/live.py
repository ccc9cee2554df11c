"""Live volumes, each fitted from the last. A live frame shows its bone surface."""

from spineus.findings import Verdict
from spineus.findings.plan import Caution
from spineus.live import Tracking
from spineus.mrml.nodes import set_visible
from spineus.mrml.source import Source
from spineus.mrml.steps import previewed
from spineus.planning import Plan, PlanParameters, plan_injection
from spineus.registration import Fit, follow
from spineus.scan import Scan
from spineus.steps import Steps, finish
from spineus.widgets.form import Button, Form
from spineus.widgets.live_section import add_live
from spineus.widgets.panel import Panel
from spineus.widgets.reader import Reader, Show
from spineus.widgets.words import tr as _
from spineus.widgets.words import worded
from SSMRegistrationLib.scene import bone, fitting, keys, targets, vertebrae
from SSMRegistrationLib.scene.keys import FitRole
from SSMRegistrationLib.scene.requests import FitRequest, LiveRequest
from SSMRegistrationLib.sections.fit import verdict_words
from SSMRegistrationLib.sections.targets import target_words

STATED = keys.LEVEL, keys.CRANIAL, keys.COLOURING, keys.FOLLOWED_TARGET, keys.SLID_FROM
CARRIED = *STATED, FitRole.OWN_BONES, FitRole.CT


def add_live_volumes(panel: Panel) -> None:
    def fit_afresh() -> None:
        if session := panel.live.session:
            panel.source.state.clear(keys.SLID_FROM)
            session.reader.forget()
            session.read_again()

    def drop_path() -> None:
        panel.source.state.clear(keys.FOLLOWED_TARGET)
        panel.live.read_again()

    def add_own(form: Form) -> None:
        tip = _("Search for the stated level again, as after the probe has moved to another gap.")
        form.only_when(lambda: panel.live.session and panel.field.is_volume).buttons(
            Button(_("Fit afresh"), fit_afresh, tip),
            Button(
                _("Drop the path"),
                drop_path,
                _("Stop planning the path to the target that you chose, which is quicker."),
                lambda: panel.source.state.has(keys.FOLLOWED_TARGET),
            ),
        )

    panel.live.reader_of, panel.live.carried = VolumeReader, CARRIED
    add_live(panel, add_own)


class VolumeReader(Reader):
    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._last: tuple[str, Fit] | None = None  # checked, with its request's digest
        self._shown: Fit | None = None
        self._plan: Plan | None = None  # of the shown fit
        self._is_aimed, self._has_volumes = False, source.field().is_volume

    def frame(self, scan: Scan, has_contact: bool, tracking: Tracking) -> None:
        self._has_volumes = False
        if self._shown or not has_contact:
            self.forget()
        if has_contact:
            bone.put_bone(self.source, finish(bone.find_bone(self.source, self.settings)))
            set_visible(self.source.state.node(FitRole.BONE), True)

    def volume(self, scan: Scan, show: Show) -> Steps[None]:
        def draw(fit: Fit, plan: Plan | None = None) -> None:
            if fit is not self._shown:
                show(fit.bones[0].picture.field)
                self._draw(fit, plan)

        request, state = LiveRequest.of(self.source, self.settings), self.source.state
        self._has_volumes = True
        if last := self._followed(request):
            fit = yield from previewed(follow(last, scan), draw)
        else:
            self.forget()
            show(None)
            if request.level is None or request.cranial is None:
                return
            fit = yield from fitting.fit_afresh(self.source, self.settings)
        fitting.keep_slide(self.source, fit)
        plan = None
        if fit.verdict is Verdict.GOOD and state.has(keys.FOLLOWED_TARGET):
            plan = yield from plan_injection(fit, self.settings.parameters(PlanParameters))
        self._last = request.digest, fit
        draw(fit, plan)

    def _draw(self, fit: Fit, plan: Plan | None) -> None:
        earlier, self._shown, self._plan = self._shown, fit, plan
        name = self.source.state.get(keys.FOLLOWED_TARGET)
        targets.put_live_path(self.source, plan.paths.get(name) if plan and name else None)
        colouring = self.source.state.get(keys.COLOURING)
        vertebrae.put_vertebrae(self.source, fit, earlier.meshes if earlier else (), [colouring])
        if not self._is_aimed and fit.verdict is not Verdict.FAILED:
            self._is_aimed = True
            vertebrae.look_at(self.source, fit.centre, fit.axes)

    def forget(self) -> None:
        roles = [*(self._shown.meshes if self._shown else ()), *vertebrae.NAMES]
        for role in (*roles, FitRole.BONE, FitRole.ENHANCED, FitRole.LIVE_PATH):
            self.source.state.remove(role)
        self._last, self._shown, self._plan, self._is_aimed = None, None, None, False

    def keep(self, frozen: Source) -> Steps[None] | None:
        """A fit that still awaits its checks gets them now."""
        if not frozen.field().is_volume:
            if bone.shows_surface(self.source):
                bone.put_bone(frozen, self.source.last("bone"))
                set_visible(frozen.state.node(FitRole.BONE), True)
            return None
        request = LiveRequest.of(self.source, self.settings)
        if request.level is None or request.cranial is None:
            return None
        return self._planned(frozen, self._followed(request), self._shown)

    def _planned(self, frozen: Source, last: Fit | None, shown: Fit | None) -> Steps[None]:
        if last:
            fit = last if last is shown else (yield from follow(last, frozen.sample()))
        else:
            fit = yield from fitting.fit_afresh(frozen, self.settings)
        fitting.keep_slide(frozen, fit)
        frozen.remember("fit", FitRequest.of(frozen, self.settings).digest, lambda: fit)
        yield from fitting.fit_spine(frozen, self.settings)
        vertebrae.look_at_fit(frozen)

    def _followed(self, request: LiveRequest) -> Fit | None:
        """The fit from which the next one starts, if any."""
        digest, last = self._last or (None, None)
        return last if digest == request.digest and request.registration.method != "paper" else None

    def words(self) -> tuple[str, Verdict | None]:
        state = self.source.state
        if not self._has_volumes:
            return _("The bone surface is in cyan. A fit needs a volume or a sweep."), None
        if not (state.has(keys.LEVEL) and state.has(keys.CRANIAL)):
            return _("Choose the level and the head's direction, and the fit will follow."), None
        if self._last is None:
            return _("Searching for the spine."), None
        fit = self._last[1]
        verdict = verdict_words(fit.level, fit.verdict, fit.findings)
        if fit.verdict is not Verdict.GOOD:  # it stands until a later volume has passed
            return verdict, fit.verdict
        if fit is not self._shown:
            return _("NOT CHECKED YET. The fit has jumped."), Verdict.DOUBTFUL
        plan, more = self._plan, [_("Freeze for the targets. The one that you choose is followed.")]
        if plan and (target := plan.targets.get(state.get(keys.FOLLOWED_TARGET) or "")):
            more = [target_words(plan, target), worded([Caution.ONLY_BONE(), Caution.CORD()])]
        return "\n".join([verdict, *more]), fit.verdict
