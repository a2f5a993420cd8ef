const CLOCK_INTERVAL_MILLISECONDS = 30_000;
const HOUR_MILLISECONDS = 3_600_000;
const writtenAt = new Date(document.getElementById("written-at").dateTime);

function updateAgeNotice(now) {
  const getDayStart = (time) => new Date(time).setHours(0, 0, 0, 0);
  const dayCount = Math.round((getDayStart(now) - getDayStart(writtenAt)) / (24 * HOUR_MILLISECONDS));
  const notice = document.getElementById("age-notice");
  notice.hidden = dayCount < 1;
  notice.textContent = notice.hidden ? "" : `This page is ${dayCount} day${dayCount > 1 ? "s" : ""} old.`;
}

function updateMeetings(now) {
  const meetings = [...document.querySelectorAll("[data-ends-at]")];
  const next = meetings.find((meeting) => new Date(meeting.dataset.startsAt) > now);
  for (const meeting of meetings) {
    meeting.classList.toggle("next", meeting === next);
    meeting.classList.toggle("over", new Date(meeting.dataset.endsAt) <= now);
  }
  for (const marker of document.querySelectorAll(".timeline .now")) {
    const x = Number(marker.dataset.x) + (100 * (now - writtenAt)) / (marker.dataset.hours * HOUR_MILLISECONDS);
    marker.setAttribute("x", `${x}%`);
    marker.setAttribute("visibility", x >= 0 && x <= 100 ? "visible" : "hidden");
  }
}

function updateClock() {
  const now = new Date();
  updateAgeNotice(now);
  updateMeetings(now);
}

updateClock();
setInterval(updateClock, CLOCK_INTERVAL_MILLISECONDS);
