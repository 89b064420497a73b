;;; Calls functions that take keywords: directly, through a vector of functions,
;;; and passing the keywords on. Untyped.

(declaim (optimize (speed 3) (safety 1) (debug 0))
         (sb-ext:muffle-conditions sb-ext:compiler-note))

(defconstant +size+ 15000000)

(sb-ext:defglobal *seed* 42)

(declaim (inline random-below))
(defun random-below (n)
  (setf *seed* (rem (* *seed* 1021) 1048573))
  (rem *seed* n))

(declaim (inline make-box))
(defstruct (box (:conc-name nil)) (width 1) (height 1) (margin 0))

(defun area (box &key (scale 1) (border 0))
  (* (+ (width box) (margin box) border) (+ (height box) border) scale))

(defun outline (box &key (border 1) (scale 2))
  (* (+ (width box) (height box) border) scale))

(defun framed (box &rest options)
  (1+ (apply #'area box :border 2 options)))

(defun main ()
  (let ((measures (vector #'area #'outline #'framed)) (total 0))
    (dotimes (i +size+)
      (let* ((n (random-below 64))
             (box (if (oddp n) (make-box :width n :margin 2) (make-box :height n)))
             (measure (svref measures (rem n 3))))
        (setf total (logand (+ total (area box :border n) (funcall measure box :scale 3)
                               (funcall measure box))
                            1048575))))
    (format t "total ~D~%" total)))

(main)
