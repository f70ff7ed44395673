#!/bin/sh
# Given a job's id, print running, success or failed. This one asks PBS Pro, with job history on.
case $(qstat -x -f "$1") in
    *"job_state = F"*"Exit_status = 0"*) echo success ;;
    *"job_state = F"*) echo failed ;;
    *) echo running ;;
esac
